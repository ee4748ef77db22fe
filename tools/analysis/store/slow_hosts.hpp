#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "tools/analysis/store/run_row.hpp"

namespace taushim {

/// A host that was slower than the others of its jobs for a stretch of time.
struct SlowHostRuns {
  std::string name;
  /// The runs in which it was slow: their number, when they began, the last few, and its median pace in them.
  std::size_t slow_runs = 0;
  double first_start = 0;
  std::vector<RunRow> latest;
  double pace = 0;
  std::size_t users = 0;
  /// All its runs in that stretch that have a pace, and those since.
  std::size_t runs = 0;
  std::size_t runs_since = 0;
};

/// One job cannot tell a slow host from an uneven load, but the jobs of several users can.
class HostPaces {
 public:
  /// `row` is the run's index in the rows that `slow_hosts` will get.
  void add(std::size_t row, const std::map<std::string, double>& paces);

  /// The one that slowed the most runs comes first.
  [[nodiscard]] std::vector<SlowHostRuns> slow_hosts(std::span<const RunRow> rows) const;
  /// How many hosts have a pace in any run.
  [[nodiscard]] std::size_t hosts() const { return by_host_.size(); }

 private:
  struct Reading {
    std::uint32_t row;
    float pace;
  };

  std::unordered_map<std::string, std::vector<Reading>> by_host_;
  double readings_ = 0;
  double slow_readings_ = 0;
};

}  // namespace taushim
