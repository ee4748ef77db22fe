#pragma once

#include <memory>
#include <vector>

#include "tools/analysis/verdict/report.hpp"

namespace taushim {

/// Ranks that a test fills in by hand, with a tick for each nanosecond.
class MadeUpJob {
 public:
  MadeUpJob(int ranks, double seconds) {
    for (int rank = 0; rank < ranks; ++rank) {
      ranks_.push_back({.rank = rank,
                        .world_size = ranks,
                        .finalized = true,
                        .measured = ticks(seconds),
                        .threads = {{}}});
    }
  }

  static Ticks ticks(double seconds) { return static_cast<Ticks>(seconds * 1e9); }

  RankData& operator[](int rank) { return ranks_.at(rank); }

  /// A place in `a.c`.
  Frame address(int rank, std::uint32_t line, const std::string& function = "solve") {
    Frame address{"app", function, line};
    ranks_.at(rank).symbols[address] = {{function, "src/a.c", line}};
    return address;
  }

  SiteData& call(int rank, const std::string& function, std::uint32_t line, double seconds,
                 std::uint64_t calls = 10) {
    auto& sites = ranks_.at(rank).sites;
    const auto id = static_cast<std::uint32_t>(sites.size() + 1);
    return sites[id] = {.timer = function,
                        .is_mpi = function.starts_with("MPI_"),
                        .frames = {address(rank, line)},
                        .calls = calls,
                        .inclusive = ticks(seconds),
                        .exclusive = ticks(seconds)};
  }

  [[nodiscard]] Report report() const {
    Report report(Run("made-up", std::make_unique<Source>(ranks_)), 20, {}, Columns::with);
    report.analyze();
    return report;
  }

 private:
  class Source final : public RankSource {
   public:
    explicit Source(std::vector<RankData> ranks) : ranks_(std::move(ranks)) {}
    [[nodiscard]] std::vector<int> ranks() const override {
      std::vector<int> numbers;
      numbers.reserve(ranks_.size());
      for (const RankData& rank : ranks_) numbers.push_back(rank.rank);
      return numbers;
    }
    [[nodiscard]] Path path_of(int /*rank*/) const override { return "made-up"; }
    [[nodiscard]] std::optional<RankData> read(int rank, Details /*details*/) const override {
      return ranks_.at(rank);
    }

   private:
    std::vector<RankData> ranks_;
  };

  std::vector<RankData> ranks_;
};

}  // namespace taushim
