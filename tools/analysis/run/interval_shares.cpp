#include "tools/analysis/run/interval_shares.hpp"

#include <algorithm>
#include <numeric>

namespace taushim {
namespace {

double sum_over(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void scale_to(std::vector<double>& values, double total) {
  const double sum = sum_over(values);
  for (double& value : values) value = sum > 0 ? value * total / sum : 0;
}

double since_init(const RankData& rank, Ticks instant) {
  return rank.time.seconds(instant - std::min(instant, rank.init_end));
}

// One function's samples: those that intervals list, and a guess at when the others were taken.
struct FunctionSamples {
  std::vector<double> listed;
  std::vector<double> guessed;
  double total = 0;
};

// Iterative proportional fitting: the guesses come to add up both to each function's total and to what each
// interval leaves unexplained.
void fit_guesses(std::map<std::string, FunctionSamples>& functions, const std::vector<double>& unexplained) {
  constexpr int kRounds = 8;
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < unexplained.size(); ++i) {
      double sum = 0;
      for (const auto& [name, each] : functions) sum += each.guessed[i];
      for (auto& [name, each] : functions) each.guessed[i] *= sum > 0 ? unexplained[i] / sum : 0;
    }
    for (auto& [name, each] : functions)
      scale_to(each.guessed, std::max(0.0, each.total - sum_over(each.listed)));
  }
}

}  // namespace

void add_scaled(ByColumn& sums, const ByColumn& values, double factor) {
  sums.resize(values.size());
  for (std::size_t column = 0; column < values.size(); ++column) sums[column] += factor * values[column];
}

std::vector<double> interval_edges(const RankData& rank) {
  std::vector<double> edges = {0};
  for (const IntervalData& interval : intervals_of(rank)) {
    if (const double end = since_init(rank, interval.end); end > edges.back()) edges.push_back(end);
  }
  return edges;
}

IntervalShares::IntervalShares(const RankData& rank, std::span<const double> edges,
                               const SymbolTable& symbols)
    : rank_(rank), symbols_(symbols), intervals_(intervals_of(rank)), columns_(edges.size() - 1) {
  std::size_t first = 0;
  for (std::size_t i = 0; i < intervals_.size(); ++i) {
    const double start = since_init(rank, intervals_[i].start), end = since_init(rank, intervals_[i].end);
    while (first < columns_ && edges[first + 1] <= start) ++first;
    for (std::size_t column = first; end > start && column < columns_ && edges[column] < end; ++column) {
      const double common = std::min(end, edges[column + 1]) - std::max(start, edges[column]);
      overlaps_.push_back({i, column, common / (end - start)});
    }
  }
  share_sites();
  share_samples();
}

void IntervalShares::share_sites() {
  ByInterval unexplained = by_interval(metrics::kMpiSeconds);
  for (std::size_t i = 0; i < intervals_.size(); ++i) {
    for (const auto& [site, seconds] : intervals_[i].sites) {
      listed_sites_.try_emplace(site, intervals_.size()).first->second[i] = seconds;
      unexplained[i] = std::max(0.0, unexplained[i] - seconds);
    }
  }
  unlisted_sites_ = shares_by(unexplained);
  for (const auto& [site, listed] : listed_sites_) {
    const double known = sum_over(listed);
    const double total = std::max(known, rank_.time.seconds(rank_.sites.at(site).inclusive));
    ByColumn& shares = site_shares_[site] = in_columns(listed);
    for (std::size_t column = 0; column < columns_; ++column)
      shares[column] = (shares[column] + (total - known) * unlisted_sites_[column]) / total;
  }
}

void IntervalShares::share_samples() {
  const std::size_t count = intervals_.size();
  // The entry without a name stands for all functions that no interval lists.
  std::map<std::string, FunctionSamples> functions = {{"", {ByInterval(count)}}};
  ByInterval listed(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (const auto& [frame, samples] : intervals_[i].samples) {
      ByInterval& own = functions[function_of(frame)].listed;
      own.resize(count);
      own[i] += static_cast<double>(samples);
      listed[i] += static_cast<double>(samples);
    }
  }
  double total = 0;
  for (const SampleData& sample : rank_.samples) {
    if (!rank_.mpi_call_of(sample).empty()) continue;
    const auto found = functions.find(sample.frames.empty() ? "" : function_of(sample.frames[0]));
    (found == functions.end() ? functions.begin() : found)->second.total += static_cast<double>(sample.count);
    total += static_cast<double>(sample.count);
  }
  ByInterval unexplained = by_interval(metrics::kComputeSeconds);
  scale_to(unexplained, total);
  for (std::size_t i = 0; i < count; ++i) unexplained[i] = std::max(0.0, unexplained[i] - listed[i]);

  // Intervals list addresses, not functions. So a listed function probably has more samples in that interval.
  constexpr double kChanceIfUnlisted = 0.01;
  for (auto& [name, each] : functions) {
    for (std::size_t i = 0; i < count; ++i)
      each.guessed.push_back(kChanceIfUnlisted + each.listed[i] / std::max(1.0, listed[i]));
  }
  fit_guesses(functions, unexplained);
  for (auto& [name, each] : functions) {
    for (std::size_t i = 0; i < count; ++i) each.guessed[i] += each.listed[i];
    if (!name.empty()) listed_samples_[name] = in_columns(each.listed);
    (name.empty() ? unlisted_functions_ : listed_functions_[name]) = shares_by(each.guessed);
  }
}

ByColumn IntervalShares::values_of(const Metric& metric) const { return in_columns(by_interval(metric)); }

ByColumn IntervalShares::measured() const {
  ByColumn sum(columns_);
  for (const Metric* part :
       {&metrics::kMpiSeconds, &metrics::kComputeSeconds, &metrics::kIoSeconds, &metrics::kCpuWaitSeconds,
        &metrics::kBlockedSeconds, &metrics::kDeviceWaitSeconds}) {
    const ByColumn values = values_of(*part);
    for (std::size_t column = 0; column < columns_; ++column) sum[column] += values[column];
  }
  return sum;
}

const ByColumn& IntervalShares::time_of(std::uint32_t site) const {
  const auto listed = site_shares_.find(site);
  return listed == site_shares_.end() ? unlisted_sites_ : listed->second;
}

ByColumn IntervalShares::calls_of(std::uint32_t site) const {
  constexpr std::size_t kFullList = std::tuple_size_v<decltype(format::Interval::sites)>;
  const SiteData& data = rank_.sites.at(site);
  const auto listed = listed_sites_.find(site);
  // Where the lists account for all of a site's time, it was called nowhere else.
  const bool has_more =
      listed == listed_sites_.end() || sum_over(listed->second) < 0.999 * rank_.time.seconds(data.inclusive);
  ByInterval active = lengths();
  for (std::size_t i = 0; i < intervals_.size(); ++i) {
    const IntervalData& interval = intervals_[i];
    const bool is_over = data.open_since == 0 && data.last_left != 0 && data.last_left <= interval.start;
    const bool may_hide_it = interval.sites.size() == kFullList || i >= rank_.intervals.size();
    if (!interval.sites.contains(site) && !(has_more && may_hide_it && !is_over)) active[i] = 0;
  }
  return shares_by(active);
}

const ByColumn& IntervalShares::of_sample(const SampleData& sample) const {
  const auto found =
      sample.frames.empty() ? listed_functions_.end() : listed_functions_.find(function_of(sample.frames[0]));
  return found == listed_functions_.end() ? unlisted_functions_ : found->second;
}

ByColumn IntervalShares::listed_time_of(std::uint32_t site) const {
  const auto listed = listed_sites_.find(site);
  return listed == listed_sites_.end() ? ByColumn() : in_columns(listed->second);
}

ByColumn IntervalShares::listed_samples_of(const SampleData& sample) const {
  const auto found =
      sample.frames.empty() ? listed_samples_.end() : listed_samples_.find(function_of(sample.frames[0]));
  return found == listed_samples_.end() ? ByColumn() : found->second;
}

IntervalShares::ByInterval IntervalShares::by_interval(const Metric& metric) const {
  ByInterval values;
  values.reserve(intervals_.size());
  for (const IntervalData& interval : intervals_) {
    const double value = value_of(interval.metrics, metric);
    values.push_back(value > 0 ? std::min(value, 1e30) : 0);
  }
  return values;
}

IntervalShares::ByInterval IntervalShares::lengths() const {
  ByInterval values;
  values.reserve(intervals_.size());
  for (const IntervalData& interval : intervals_)
    values.push_back(since_init(rank_, interval.end) - since_init(rank_, interval.start));
  return values;
}

ByColumn IntervalShares::in_columns(const ByInterval& values) const {
  ByColumn sums(columns_);
  for (const auto& [interval, column, share] : overlaps_) sums[column] += share * values[interval];
  return sums;
}

ByColumn IntervalShares::shares_by(const ByInterval& weights) const {
  ByInterval shares = sum_over(weights) > 0 ? weights : lengths();
  scale_to(shares, 1);
  return in_columns(shares);
}

std::string IntervalShares::function_of(const Frame& frame) const {
  std::string function = source_of(frame, symbols_).function;
  return function.empty() ? frame.module : function;
}

}  // namespace taushim
