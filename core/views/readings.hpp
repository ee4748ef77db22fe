#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

namespace taushim::views {

/// A rank's values for the rounds that it has yet to post, in bounded memory.
class Readings {
 public:
  using Values = std::vector<double>;

  /// For `rounds` rounds, over which the values grew evenly from `first` to `last`.
  void add(std::uint64_t rounds, Values first, Values last) {
    if (runs_.size() < kMostRuns) {
      runs_.push_back({0, std::move(first), {}});
    }
    runs_.back().last = std::move(last);
    repeat(rounds);
  }

  /// For rounds that bring no values of their own.
  void repeat(std::uint64_t rounds) noexcept {
    added_ += rounds;
    (runs_.empty() ? repeats_ : runs_.back().rounds) += rounds;
  }

  [[nodiscard]] bool empty() const { return runs_.empty() && repeats_ == 0; }
  [[nodiscard]] std::uint64_t added() const { return added_; }

  /// Turns the previous round's values at `into` into the next one's.
  void take(double* into) noexcept {
    if (repeats_ != 0) {
      --repeats_;
      return;
    }
    Run& run = runs_.front();
    std::copy(run.first.begin(), run.first.end(), into);
    if (--run.rounds == 0) return runs_.pop_front();
    for (std::size_t i = 0; i < run.first.size(); ++i)
      run.first[i] += (run.last[i] - run.first[i]) / static_cast<double>(run.rounds);
  }

 private:
  static constexpr std::size_t kMostRuns = 4096;

  struct Run {
    std::uint64_t rounds;
    Values first;
    Values last;
  };
  std::deque<Run> runs_;
  std::uint64_t repeats_ = 0;
  std::uint64_t added_ = 0;
};

}  // namespace taushim::views
