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

  /// Adds rounds that have no values of their own.
  void repeat(std::uint64_t rounds) noexcept {
    added_ += rounds;
    (runs_.empty() ? repeats_ : runs_.back().rounds) += rounds;
  }

  [[nodiscard]] bool empty() const { return runs_.empty() && repeats_ == 0; }
  [[nodiscard]] std::uint64_t added() const { return added_; }

  /// Advances the values at `into` by `rounds` rounds, which must have been added.
  void take(double* into, std::uint64_t rounds = 1) noexcept {
    const std::uint64_t repeated = std::min(repeats_, rounds);
    repeats_ -= repeated;
    for (rounds -= repeated; rounds != 0;) {
      Run& run = runs_.front();
      const std::uint64_t taken = std::min(rounds, run.rounds);
      for (std::size_t i = 0; i < run.first.size(); ++i) {
        const double step =
            run.rounds == 1 ? 0 : (run.last[i] - run.first[i]) / static_cast<double>(run.rounds - 1);
        into[i] = taken == run.rounds && taken > 1 ? run.last[i]
                                                   : run.first[i] + step * static_cast<double>(taken - 1);
        run.first[i] = into[i] + step;
      }
      rounds -= taken;
      if ((run.rounds -= taken) == 0) runs_.pop_front();
    }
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
