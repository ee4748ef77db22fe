#include "tools/analysis/run/run_part.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/output.hpp"
#include "core/base/text.hpp"
#include "tools/analysis/run/interval_shares.hpp"

namespace taushim {
namespace {

// Where a run is cut, in seconds since MPI_Init, and how that came from what was asked for.
struct TimeCut {
  std::array<double, 2> edges{};
  bool is_rounded = false;
  SymbolTable symbols;
};

std::uint64_t part_of_count(std::uint64_t whole, double share) {
  return share >= 1 ? whole : whole_number(std::round(static_cast<double>(whole) * share));
}

// Scales the count of messages by `share`, and keeps their mean size.
void cut_moments(format::Moments& moments, double share) {
  const std::uint64_t count = part_of_count(moments.count, share);
  if (count == 0) {
    moments = {};
    return;
  }
  moments.sum = static_cast<std::uint64_t>(format::Wide{moments.sum} * count / moments.count);
  moments.sum_of_squares = moments.sum_of_squares / moments.count * count;
  moments.count = count;
}

// Rounds by running sums, so that the paths still add up to their site.
void cut_paths(std::vector<PathData>& paths, std::uint64_t PathData::*figure, std::uint64_t total) {
  format::Wide whole = 0, reached = 0;
  for (const PathData& path : paths) whole += path.*figure;
  std::uint64_t given = 0;
  for (PathData& path : paths) {
    reached += path.*figure;
    const auto due = static_cast<std::uint64_t>(whole == 0 ? 0 : reached * total / whole);
    path.*figure = due - std::exchange(given, due);
    path.is_estimate |= paths.size() > 1;
  }
}

// The whole run's histogram of durations misleads if the calls in a window are much slower or quicker than
// the mean. So the window gets the adjacent classes whose mean time is nearest to its own.
void cut_durations(SiteData& site, std::uint64_t all_calls) {
  if (site.durations.empty() || site.calls >= all_calls) return;
  std::uint64_t counted = 0;
  for (const DurationClass& each : site.durations) counted += each.calls;
  const auto taken_after = [&](std::uint64_t skipped) {
    std::vector<DurationClass> taken;
    std::uint64_t reached = all_calls - std::min(all_calls, counted);
    for (const DurationClass& each : site.durations) {
      const std::uint64_t first = std::max(reached, skipped);
      reached += each.calls;
      if (const std::uint64_t last = std::min(reached, skipped + site.calls); last > first)
        taken.push_back({each.least, last - first});
    }
    return taken;
  };
  const auto misfit = [&](const std::vector<DurationClass>& classes) {
    double ticks = 0;
    for (const DurationClass& each : classes)
      ticks += 1.44 * static_cast<double>(each.least) * static_cast<double>(each.calls);
    return std::abs(std::log((ticks + 1) / (static_cast<double>(site.inclusive) + 1)));
  };
  std::vector<DurationClass> best = site.durations;
  for (DurationClass& each : best)
    each.calls = part_of_count(each.calls, static_cast<double>(site.calls) / static_cast<double>(all_calls));
  // A class spans a factor of two, so a misfit within that says nothing.
  constexpr int kSteps = 8;
  const bool is_typical = misfit(best) < std::log(1.5);
  for (int step = 0; step <= kSteps && !is_typical; ++step) {
    auto taken = taken_after(part_of_count(all_calls - site.calls, static_cast<double>(step) / kSteps));
    if (misfit(taken) < misfit(best)) best = std::move(taken);
  }
  site.durations = std::move(best);
}

void cut_site(SiteData& site, double time_share, double call_share) {
  for (Ticks* ticks : {&site.inclusive, &site.exclusive, &site.waiting_for_sends})
    *ticks = part_of_count(*ticks, time_share);
  const std::uint64_t all_calls = site.calls;
  site.calls = std::max<std::uint64_t>(part_of_count(all_calls, call_share),
                                       all_calls != 0 && call_share > 0 && site.inclusive != 0 ? 1 : 0);
  if (site.calls == 0) site.inclusive = site.exclusive = site.waiting_for_sends = 0;
  const double share =
      all_calls == 0 ? call_share : static_cast<double>(site.calls) / static_cast<double>(all_calls);
  site.child_calls = part_of_count(site.child_calls, share);
  site.failed_polls = part_of_count(site.failed_polls, share);
  site.longest = std::min(site.longest, site.inclusive);
  site.shortest = std::min(site.shortest, site.longest);
  for (auto& [channel, sizes] : site.sizes) {
    cut_moments(sizes.bytes, share);
    for (std::uint64_t& count : sizes.histogram) count = part_of_count(count, share);
  }
  std::erase_if(site.sizes, [](const auto& entry) { return entry.second.bytes.count == 0; });
  for (auto& [peer, bytes] : site.sent_to) cut_moments(bytes, share);
  cut_paths(site.paths, &PathData::calls, site.calls);
  cut_paths(site.paths, &PathData::ticks, site.inclusive);
  cut_durations(site, all_calls);
}

void cut_samples(RankData& part, const IntervalShares& shares) {
  // Most stacks have only a sample or two, so the rounding error is carried over to the next stack.
  double owed = 0;
  for (SampleData& sample : part.samples) {
    const bool is_at_site = sample.site != 0 && part.sites.at(sample.site).is_mpi;
    owed += static_cast<double>(sample.count) *
            (is_at_site ? shares.time_of(sample.site)[0] : shares.of_sample(sample)[0]);
    sample.count = whole_number(std::round(owed));
    owed -= static_cast<double>(sample.count);
  }
  std::erase_if(part.samples, [](const SampleData& sample) { return sample.count == 0; });
}

void cut_intervals(RankData& part, const RankData& whole, Ticks from, Ticks until) {
  part.intervals.clear();
  for (IntervalData& interval : intervals_of(whole)) {
    const Ticks start = std::max(interval.start, from), end = std::min(interval.end, until);
    // An edge may miss an interval's end by the rounding of seconds.
    if (end <= start || whole.time.seconds(end - start) < 1e-6) continue;
    const double share =
        static_cast<double>(end - start) / static_cast<double>(interval.end - interval.start);
    for (auto& [name, metric] : interval.metrics) metric.value *= metric.combine == Combine::sum ? share : 1;
    for (auto& [site, seconds] : interval.sites) seconds *= share;
    for (auto& [frame, count] : interval.samples) count = part_of_count(count, share);
    interval.start = start;
    interval.end = end;
    part.intervals.push_back(std::move(interval));
  }
  // Otherwise `intervals_of` would add an interval for the rest of the run.
  part.last_known = part.intervals.empty() ? part.init_end : part.intervals.back().end;
  if (part.finalize_begin != 0) part.finalize_begin = part.last_known;
}

// A part has only the metrics that intervals record, and those that do not change during the run.
void cut_metrics(RankData& part, const RankData& whole) {
  std::erase_if(part.recorded_metrics, [](const auto& entry) {
    const Metric* const known = metrics::find(entry.first);
    return known != &metrics::kComputeThreads && known != &metrics::kHostCpus &&
           known != &metrics::kMemoryLimitBytes && known != &metrics::kAddressSpaceLimitBytes &&
           known != &metrics::kAddressSpaceLeftBytes;
  });
  for (const IntervalData& interval : part.intervals) {
    for (const auto& [name, metric] : interval.metrics) {
      const auto [entry, is_new] = part.recorded_metrics.try_emplace(name, metric);
      if (!is_new) entry->second.value = combined(metric.combine, entry->second.value, metric.value);
    }
  }
  if (const double memory = value_of(part.recorded_metrics, metrics::kMemoryBytes); memory > 0)
    part.recorded_metrics.emplace(metrics::kPeakMemoryBytes.name, metrics::kPeakMemoryBytes.with(memory));
  if (const double cpu = value_of(whole.recorded_metrics, metrics::kCpuSeconds); cpu > 0) {
    part.recorded_metrics.emplace(metrics::kWholeCpuSeconds.name, metrics::kWholeCpuSeconds.with(cpu));
    part.recorded_metrics.emplace(metrics::kWholeSeconds.name,
                                  metrics::kWholeSeconds.with(whole.time.seconds(whole.measured)));
  }
}

void cut_files(RankData& part, const RankData& whole) {
  const double ratio = value_of(part.recorded_metrics, metrics::kIoSeconds) /
                       value_of(whole.recorded_metrics, metrics::kIoSeconds);
  const double share = ratio > 0 ? std::min(ratio, 1.0) : 0;
  for (FileData& file : part.files)
    file = {file.path, file.seconds * share, part_of_count(file.bytes_read, share),
            part_of_count(file.bytes_written, share), part_of_count(file.opens, share)};
  for (PathData& path : part.file_paths)
    path = {path.callers, part_of_count(path.calls, share), part_of_count(path.ticks, share), true};
  if (share > 0) return;
  part.files.clear();
  part.file_paths.clear();
}

// Intervals do not say where a rank slept or was in the kernel, nor when its stretches and collectives were.
void drop_undated(RankData& part) {
  part.kernel_times.clear();
  part.instances.clear();
  for (auto& [id, site] : part.sites) {
    site.stretches.reset();
    for (PathData& path : site.paths) path.stretches = 0;
  }
}

RankData cut_rank(const RankData& whole, const TimeCut& cut) {
  const IntervalShares shares(whole, cut.edges, cut.symbols);
  constexpr Ticks kMany = Ticks{1} << 40;
  const auto ticks_in = [&](double seconds) {
    return whole_number(std::round(seconds / whole.time.seconds(kMany) * kMany));
  };
  RankData part = whole;
  part.measured = std::min(whole.measured, ticks_in(shares.measured()[0]));
  part.paused = 0;
  const Ticks length = ticks_in(cut.edges[1] - cut.edges[0]);
  part.suspended = std::min(whole.suspended, length - std::min(length, part.measured));
  for (auto& [id, site] : part.sites) {
    const bool is_kept = site.is_mpi && whole.is_in_run(whole.sites.at(id));
    cut_site(site, is_kept ? shares.time_of(id)[0] : 0, is_kept ? shares.calls_of(id)[0] : 0);
  }
  for (ThreadData& thread : part.threads) thread.in_calls_before_init_end = 0;
  part.events.clear();
  drop_undated(part);
  cut_samples(part, shares);
  cut_intervals(part, whole, whole.init_end + ticks_in(cut.edges[0]),
                whole.init_end + ticks_in(cut.edges[1]));
  cut_metrics(part, whole);
  cut_files(part, whole);
  return part;
}

TimeCut time_cut_of(Run& run, const RunPart& part) {
  std::vector<double> edges = {0};
  bool has_intervals = false;
  run.for_each_rank([&](const RankData& rank) {
    has_intervals |= !rank.intervals.empty();
    if (std::vector<double> own = interval_edges(rank); own.back() > edges.back()) edges = std::move(own);
  });
  if (!has_intervals || edges.size() < 2) {
    throw EmptyPart(
        fmt::format("{} has no intervals to cut it by: they are missing from TAU's profiles and from the "
                    "runs of earlier versions",
                    run.folder().native()));
  }
  const double from = part.from.value_or(0), until = std::min(part.until.value_or(INFINITY), edges.back());
  if (from >= edges.back())
    throw std::runtime_error(
        fmt::format("--from lies past the end of the run, which lasts {}", readable_seconds(edges.back())));
  const auto nearest = [](auto first, auto last, double time) {
    return std::min_element(first, last,
                            [&](double a, double b) { return std::abs(a - time) < std::abs(b - time); });
  };
  const auto first = nearest(edges.begin(), edges.end() - 1, from);
  const auto last = part.ends_in_time ? std::upper_bound(first + 1, edges.end(), until) - 1
                                      : nearest(first + 1, edges.end(), until);
  if (last == first) throw EmptyPart("the part is shorter than an interval");
  constexpr double kExact = 0.001;
  return {
      {*first, *last}, std::abs(*first - from) > kExact || std::abs(*last - until) > kExact, run.symbols()};
}

class PartSource final : public RankSource {
 public:
  PartSource(std::unique_ptr<RankSource> whole, std::function<bool(int)> has_rank, std::optional<TimeCut> cut)
      : whole_(std::move(whole)), has_rank_(std::move(has_rank)), cut_(std::move(cut)) {}

  [[nodiscard]] std::vector<int> ranks() const override {
    std::vector<int> chosen = whole_->ranks();
    std::erase_if(chosen, [&](int rank) { return leaves_out(rank); });
    return chosen;
  }
  [[nodiscard]] bool leaves_out(int rank) const override {
    return whole_->leaves_out(rank) || (has_rank_ && !has_rank_(rank));
  }
  [[nodiscard]] Path path_of(int rank) const override { return whole_->path_of(rank); }
  [[nodiscard]] double length_of(int rank) const override { return whole_->length_of(rank); }
  [[nodiscard]] std::vector<std::string> damage() const override { return whole_->damage(); }

  [[nodiscard]] std::optional<RankData> read(int rank, Details /*details*/) const override {
    std::optional<RankData> data = whole_->read(rank, {});
    if (!data) return data;
    if (cut_) data = cut_rank(*data, *cut_);
    // A trace can be analysed only for all ranks and the whole run, so a part has none.
    for (ThreadData& thread : data->threads) thread.journal = {};
    return data;
  }

  [[nodiscard]] std::vector<std::string> caveats() const override {
    std::vector<std::string> all = whole_->caveats();
    if (cut_) {
      all.push_back(fmt::format("this is the part from {} to {}{}", readable_seconds(cut_->edges[0]),
                                readable_seconds(cut_->edges[1]),
                                cut_->is_rounded ? ", rounded to the run's intervals" : ""));
      all.emplace_back(
          "intervals hold the times of the costliest sites and functions, so a part's other times, calls and "
          "bytes are estimates, and it has no timers, events, sleeps or stretches");
    }
    if (has_rank_) {
      const std::vector<int> chosen = ranks();
      all.push_back(fmt::format("this is {} {} alone, so a cause on another rank does not show",
                                chosen.size() == 1 ? "rank" : "ranks", number_ranges(chosen)));
    }
    return all;
  }

 private:
  std::unique_ptr<RankSource> whole_;
  std::function<bool(int)> has_rank_;
  std::optional<TimeCut> cut_;
};

}  // namespace

std::optional<std::array<double, 2>> restrict_to(Run& run, const RunPart& part) {
  if (!part.from && !part.until && !part.has_rank) return std::nullopt;
  if (part.has_rank && std::ranges::none_of(run.ranks(), part.has_rank)) {
    throw std::runtime_error(fmt::format("--rank names no rank that has data; those are {}{}{}",
                                         number_ranges(run.ranks()), run.damage().empty() ? "" : ": ",
                                         fmt::join(run.damage(), "; ")));
  }
  std::optional<TimeCut> cut;
  if (part.from || part.until) cut = time_cut_of(run, part);
  run.read_through([&](std::unique_ptr<RankSource> whole) {
    return std::make_unique<PartSource>(std::move(whole), part.has_rank, cut);
  });
  return cut ? std::optional(cut->edges) : std::nullopt;
}

}  // namespace taushim
