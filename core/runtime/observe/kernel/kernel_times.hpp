#pragma once

#include <map>
#include <tuple>

#include "core/runtime/record/block/live_block.hpp"

namespace taushim {

/// The records of the main thread's time in the kernel, by cause and callers.
class KernelTimes {
 public:
  struct Place {
    format::KernelCause cause = format::KernelCause::sleep;
    std::uint32_t callers = 0;
    long system_call = 0;

    auto operator<=>(const Place&) const = default;  // NOLINT(readability-implicit-bool-conversion)
  };
  using Weights = std::map<Place, double>;

  explicit KernelTimes(LiveBlock& block) : block_(block) {}

  void add(Place place, double seconds);
  /// Divides `seconds` among the places by their weights.
  void divide(double seconds, const Weights& weights);
  static double sum_of(const Weights& weights);

 private:
  LiveBlock& block_;
  std::map<Place, format::KernelTime*> records_;
};

}  // namespace taushim
