#include "tools/analysis/timeline/view_history.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tools/analysis/run/input_stream.hpp"

namespace taushim {
namespace {

constexpr int kMostViewBins = 64;
constexpr std::size_t kMostIntervals = 160;

class ViewSeries {
 public:
  ViewSeries(int world_size, RankBins bins) : bins_(bins), latest_(static_cast<std::size_t>(world_size)) {}

  void add(std::uint64_t round, double seconds, const std::vector<int>& ranks,
           const std::vector<double>& microseconds) {
    ViewInterval interval{.end_seconds = seconds, .bins = std::vector<ViewInterval::Mean>(bins_.count)};
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      ViewInterval::Mean& latest = latest_[ranks[i]];
      if (seconds <= latest.elapsed) continue;
      const ViewInterval::Mean step{std::max(0.0, microseconds[i] / 1e6 - latest.busy),
                                    seconds - latest.elapsed};
      latest = {microseconds[i] / 1e6, seconds};
      interval.least = std::min(interval.least, step.share());
      interval.most = std::max(interval.most, step.share());
      for (ViewInterval::Mean* sum : {&interval.all, &interval.bins[bins_.of(ranks[i])]}) {
        sum->busy += step.busy;
        sum->elapsed += step.elapsed;
      }
    }
    if (interval.all.elapsed > 0) intervals_[round / rounds_per_interval_].merge(interval);
    while (intervals_.size() > kMostIntervals) coarsen();
  }

  [[nodiscard]] std::vector<ViewInterval> intervals() const {
    std::vector<ViewInterval> all;
    all.reserve(intervals_.size());
    for (const auto& [number, interval] : intervals_) all.push_back(interval);
    return all;
  }

 private:
  void coarsen() {
    std::map<std::uint64_t, ViewInterval> halved;
    for (const auto& [number, interval] : intervals_) halved[number / 2].merge(interval);
    intervals_ = std::move(halved);
    rounds_per_interval_ *= 2;
  }

  RankBins bins_;
  /// By rank: its cumulative value, and when it had it.
  std::vector<ViewInterval::Mean> latest_;
  std::uint64_t rounds_per_interval_ = 1;
  std::map<std::uint64_t, ViewInterval> intervals_;
};

}  // namespace

void ViewInterval::merge(const ViewInterval& other) {
  const auto add = [](Mean& sum, const Mean& part) {
    sum = {sum.busy + part.busy, sum.elapsed + part.elapsed};
  };
  end_seconds = std::max(end_seconds, other.end_seconds);
  least = std::min(least, other.least);
  most = std::max(most, other.most);
  add(all, other.all);
  bins.resize(other.bins.size());
  for (std::size_t bin = 0; bin < bins.size(); ++bin) add(bins[bin], other.bins[bin]);
}

ViewHistory read_view_history(const Path& file, int world_size) {
  ViewHistory history{RankBins(world_size, kMostViewBins)};
  std::map<std::string, ViewSeries> series;
  const auto add_line = [&](std::string_view line) {
    try {
      const auto object = nlohmann::json::parse(line);
      const std::vector<int> ranks = object.at("ranks");
      const std::vector<double> values = object.at("values");
      const auto is_in_job = [&](int rank) { return rank >= 0 && rank < world_size; };
      if (ranks.size() != values.size() || !std::all_of(ranks.begin(), ranks.end(), is_in_job)) return false;
      series.try_emplace(object.at("view"), world_size, history.bins)
          .first->second.add(object.at("round"), object.at("seconds"), ranks, values);
      return true;
    } catch (const nlohmann::json::exception&) {
      return false;
    }
  };
  try {
    InputStream in(file);
    for (std::string_view line; !(line = in.take_line()).empty();) {
      if (!add_line(line) && line.ends_with('\n')) ++history.bad_lines;
    }
  } catch (const std::runtime_error&) {
    if (std::error_code ignored; exists(file, ignored)) ++history.bad_lines;
  }
  for (const auto& [name, view] : series) {
    if (auto intervals = view.intervals(); !intervals.empty()) history.views[name] = std::move(intervals);
  }
  return history;
}

}  // namespace taushim
