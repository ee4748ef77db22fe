#pragma once

#include <cstdint>
#include <memory>

#include "core/format/trace/event.hpp"
#include "tools/analysis/waits/wait_states.hpp"

namespace taushim {

/// What a thread has been doing, enough to name its longest activity since any instant. An activity is
/// forgotten once a longer one follows it, so a history stays short. A copy is a cheap snapshot.
class History {
 public:
  struct Span {
    Activity activity;
    trace::Nanoseconds begin = 0;
    trace::Nanoseconds end = 0;
  };

  /// In order of time.
  void add(const Span& span);
  /// The one that takes the most time after `instant`.
  [[nodiscard]] Span longest_since(trace::Nanoseconds instant) const;

 private:
  struct Entry {
    Span span;
    std::uint32_t depth;
    std::shared_ptr<const Entry> earlier;
  };

  std::shared_ptr<const Entry> latest_;
};

}  // namespace taushim
