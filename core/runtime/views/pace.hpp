#pragma once

#include <algorithm>
#include <cstdint>

namespace taushim::views {

/// Keeps the cost of periodic views under 1% of the run, by using only every second round, every fourth, and
/// so on.
class Pace {
 public:
  void spend(std::uint64_t nanoseconds) { spent_ns_ += nanoseconds; }

  /// Adjusts the stride to the cost so far, `elapsed_ns` into the run.
  void reconsider(std::uint64_t elapsed_ns) {
    // The first round costs more than the rest. Allow 1/160, not 1%, for unmeasured costs like cache misses.
    constexpr std::uint64_t kFirstNs = 1'000'000;
    constexpr std::uint64_t kWidest = std::uint64_t{1} << 20;
    const std::uint64_t allowance = kFirstNs + elapsed_ns / 160;
    if (spent_ns_ > allowance) stride_ = std::min(2 * stride_, kWidest);
    if (spent_ns_ < allowance - allowance / 4) stride_ = std::max<std::uint64_t>(stride_ / 2, 1);
  }

  /// A power of two.
  [[nodiscard]] std::uint64_t stride() const { return stride_; }

 private:
  std::uint64_t spent_ns_ = 0;
  std::uint64_t stride_ = 1;
};

/// Decides which rounds a group writes to views.jsonl, so that they cover a run of any length within a limit.
/// Until half of the room is used, that is all of them. Then they get rarer: each doubling of the run's
/// length takes a sixth of the room that is left.
class LogBudget {
 public:
  explicit LogBudget(std::uint64_t limit) : limit_(limit) {}

  /// Whether to write a round of `bytes`. If so they are counted. Room is reserved for the last round.
  bool admit(std::uint64_t round, std::uint64_t bytes, bool is_final);
  [[nodiscard]] bool has_refused() const { return halfway_round_ != 0; }

 private:
  std::uint64_t limit_;
  std::uint64_t written_ = 0;
  std::uint64_t halfway_round_ = 0;
};

}  // namespace taushim::views
