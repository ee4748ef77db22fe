#include "tools/analysis/store/slow_hosts.hpp"

#include <algorithm>

#include "tools/analysis/compare/repeats.hpp"
#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {
namespace {

bool is_slow_pace(double pace) { return pace > thresholds::kSlowHostPace; }

struct BestStretch {
  std::size_t first = 0;
  std::size_t end = 0;
  double sum = 0;
};

// The consecutive values with the largest sum, by Kadane's algorithm.
BestStretch best_stretch_of(const std::vector<double>& values) {
  BestStretch best, open;
  for (const double value : values) {
    open = open.sum > 0 ? BestStretch{open.first, open.end + 1, open.sum + value}
                        : BestStretch{open.end, open.end + 1, value};
    if (open.sum > best.sum) best = open;
  }
  return best;
}

}  // namespace

void HostPaces::add(std::size_t row, const std::map<std::string, double>& paces) {
  for (const auto& [host, pace] : paces) {
    if (!(pace > 0)) continue;
    by_host_[host].push_back({static_cast<std::uint32_t>(row), static_cast<float>(std::min(pace, 1e9))});
    ++readings_;
    slow_readings_ += is_slow_pace(pace) ? 1 : 0;
  }
}

// Each reading adds the logarithm of how much likelier it is on a slow host than on any other. A host may
// have been sound before and repaired since, so the stretch with the most evidence counts.
std::vector<SlowHostRuns> HostPaces::slow_hosts(std::span<const RunRow> rows) const {
  const double usual = std::clamp(slow_readings_ / readings_, 0.02, 0.5);
  const double if_slow = std::log(thresholds::kSlowHostShareOfRuns / usual);
  const double if_not = std::log((1 - thresholds::kSlowHostShareOfRuns) / (1 - usual));
  std::vector<SlowHostRuns> found;
  for (auto [name, readings] : by_host_) {
    std::ranges::stable_sort(readings, {}, [&](const Reading& each) { return rows[each.row].start; });
    // One user's runs in a row are often the same uneven job on the same hosts, so only the first few count.
    std::vector<double> evidence;
    std::map<std::string_view, int> streaks;
    for (const Reading& reading : readings) {
      int& streak = streaks[rows[reading.row].user];
      streak = is_slow_pace(reading.pace) ? streak + 1 : 0;
      evidence.push_back(streak == 0 ? if_not : streak <= thresholds::kCountedRunsOfUser ? if_slow : 1e-9);
    }
    const BestStretch best = best_stretch_of(evidence);
    if (best.sum < std::log(readings_ / thresholds::kFalseAlarmsInStore)) continue;
    SlowHostRuns host{.name = name, .runs = best.end - best.first, .runs_since = readings.size() - best.end};
    Repeats paces;
    std::vector<const RunRow*> slow;
    streaks.clear();
    for (const Reading& reading : std::span(readings).subspan(best.first, host.runs)) {
      if (!is_slow_pace(reading.pace)) continue;
      slow.push_back(&rows[reading.row]);
      paces.values.push_back(reading.pace);
      ++streaks[rows[reading.row].user];
    }
    constexpr std::size_t kMostKept = 10;
    for (const RunRow* row : std::span(slow).last(std::min(kMostKept, slow.size())))
      host.latest.push_back(*row);
    host.slow_runs = slow.size();
    host.first_start = slow.front()->start;
    host.pace = paces.median();
    host.users = streaks.size();
    if (host.users > 1) found.push_back(std::move(host));
  }
  std::ranges::sort(found, [](auto& a, auto& b) {
    return a.slow_runs != b.slow_runs ? a.slow_runs > b.slow_runs : a.name < b.name;
  });
  return found;
}

}  // namespace taushim
