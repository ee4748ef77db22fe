#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "core/format/trace/event.hpp"
#include "tools/analysis/waits/wait_states.hpp"

namespace taushim {

/// What a thread has been doing, enough to name its longest activity since any instant. An activity is
/// forgotten once a longer one follows it, so a history stays short. A copy is a cheap snapshot, for use on
/// the same thread.
class History {
 public:
  struct Span {
    Activity activity;
    trace::Nanoseconds begin = 0;
    trace::Nanoseconds end = 0;
  };

  History() = default;
  History(const History& other) : latest_(other.latest_) {
    if (latest_ != nullptr) ++latest_->holders;
  }
  History(History&& other) noexcept : latest_(std::exchange(other.latest_, nullptr)) {}
  History& operator=(History other) noexcept {
    std::swap(latest_, other.latest_);
    return *this;
  }
  ~History() {
    if (latest_ != nullptr && --latest_->holders == 0) destroy(latest_);
  }

  /// Spans must be added in order of time.
  void add(const Span& span);
  /// The span that takes the most time after `instant`.
  [[nodiscard]] Span longest_since(trace::Nanoseconds instant) const;

  void put_into(std::string& bytes) const;
  static History take_from(std::string_view& bytes);

 private:
  // Entries have their own reference count, since every MPI call adds two and `shared_ptr`'s atomics are
  // slow.
  struct Entry {
    Span span;
    std::uint32_t depth;
    std::uint32_t holders;
    Entry* earlier;
  };

  static void destroy(Entry* entry);

  Entry* latest_ = nullptr;
};

}  // namespace taushim
