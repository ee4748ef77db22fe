#include "tools/analysis/verdict/phases.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {
namespace {

using Bin = TimeSeries::Bin;

// The bins from `first` to before `last`.
struct Span {
  std::size_t first = 0;
  std::size_t last = 0;
};

Span used_bins(const TimeSeries& series) {
  Span span{0, series.bins.size()};
  while (span.last > 0 && series.bins[span.last - 1].seconds <= 0) --span.last;
  while (span.first < span.last && series.bins[span.first].seconds <= 0) ++span.first;
  return span;
}

Bin sum_over(const TimeSeries& series, Span span) {
  Bin sum;
  for (std::size_t bin = span.first; bin < span.last; ++bin) sum.add(series.bins[bin]);
  return sum;
}

constexpr std::array<std::string_view, 6> kPartNames = {
    "computing", "in MPI", "file I/O", "waiting for a CPU", "asleep", "waiting for a device"};

std::array<double, kPartNames.size()> shares_of(const Bin& bin) {
  std::array shares = {bin.seconds - bin.mpi - bin.io - bin.cpu_wait - bin.blocked - bin.device_wait,
                       bin.mpi,
                       bin.io,
                       bin.cpu_wait,
                       bin.blocked,
                       bin.device_wait};
  for (double& share : shares) share /= bin.seconds;
  return shares;
}

// The bin at which the span is best cut in two, if the two parts differ enough.
std::optional<std::size_t> best_cut(const TimeSeries& series, Span span, double least_seconds) {
  std::optional<std::size_t> best;
  double best_score = 0;
  for (std::size_t cut = span.first + 1; cut < span.last; ++cut) {
    const Bin before = sum_over(series, {span.first, cut}), after = sum_over(series, {cut, span.last});
    if (std::min(before.seconds, after.seconds) <= least_seconds) continue;
    double moved = 0;
    for (std::size_t part = 0; part < kPartNames.size(); ++part)
      moved += std::abs(shares_of(before)[part] - shares_of(after)[part]) / 2;
    if (const double score = before.seconds * after.seconds * moved * moved; score > best_score) {
      best_score = score;
      best = moved >= thresholds::kPhaseChange ? std::optional(cut) : std::nullopt;
    }
  }
  return best;
}

// The one rank that works from `from` to `until`, which are shares of the run, if no other does.
std::optional<int> lone_worker(const JobSummary& job, double from, double until) {
  const std::size_t first = std::min(whole_number(from * RankFacts::kSlices), RankFacts::kSlices - 1),
                    last =
                        std::clamp(whole_number(until * RankFacts::kSlices), first + 1, RankFacts::kSlices);
  std::optional<int> worker;
  for (const RankFacts& rank : job.facts) {
    double work = 0;
    for (std::size_t slice = first; slice < last; ++slice) work += rank.slices[slice] / 255.0;
    work /= static_cast<double>(last - first);
    if (work < thresholds::kSomeWorkShare) continue;
    if (worker || work < thresholds::kBusyRankWork) return std::nullopt;
    worker = rank.rank;
  }
  return job.ranks > 1 ? worker : std::nullopt;
}

}  // namespace

std::vector<Phase> phases_of(const JobSummary& job) {
  const TimeSeries& series = job.series;
  const Span whole = used_bins(series);
  if (whole.last == 0) return {};
  const double least_seconds = thresholds::kShortestPhase * sum_over(series, whole).seconds;
  std::vector<Span> spans = {whole};
  for (std::size_t i = 0; i < spans.size();) {
    if (const auto cut = best_cut(series, spans[i], least_seconds)) {
      const Span second{*cut, std::exchange(spans[i].last, *cut)};
      spans.insert(spans.begin() + static_cast<std::ptrdiff_t>(i + 1), second);
    } else {
      ++i;
    }
  }
  const auto time_at = [&](std::size_t bin) { return static_cast<double>(bin) * series.bin_seconds; };
  const double start = time_at(whole.first),
               length = std::min(job.measured().most, time_at(whole.last) - start);
  std::vector<Phase> phases;
  for (const Span span : spans) {
    Phase phase{time_at(span.first), span.last == whole.last ? start + length : time_at(span.last)};
    const auto shares = shares_of(sum_over(series, span));
    const std::optional<int> worker =
        lone_worker(job, (phase.start - start) / length, (phase.end - start) / length);
    phase.name = worker ? fmt::format("rank {} works alone", *worker)
                        : std::string(kPartNames.at(
                              static_cast<std::size_t>(std::ranges::max_element(shares) - shares.begin())));
    if (!phases.empty() && phases.back().name == phase.name)
      phase.start = phases.back().start, phases.pop_back();
    phases.push_back(std::move(phase));
  }
  return phases;
}

// Finds the span that best separates a high share from a low one.
Dates dates_of(const JobSummary& job, double Bin::*part) {
  const TimeSeries& series = job.series;
  const Span whole = used_bins(series);
  const Bin all = sum_over(series, whole);
  Span best = whole;
  double best_score = 0;
  for (std::size_t first = whole.first; first < whole.last; ++first) {
    Bin inside;
    for (std::size_t last = first + 1; last <= whole.last; ++last) {
      inside.add(series.bins[last - 1]);
      const double outside_seconds = all.seconds - inside.seconds;
      if (inside.seconds <= 0 || outside_seconds <= thresholds::kShortestPhase * all.seconds) continue;
      const double high = inside.*part / inside.seconds, low = (all.*part - inside.*part) / outside_seconds;
      const double score = inside.seconds * outside_seconds * (high - low) * std::abs(high - low);
      // Dates that leave out much of the cause, as one of its many bursts would, are no dates for it.
      const bool is_clear =
          low < thresholds::kDatedContrast * high && inside.*part > thresholds::kDatedPart * all.*part;
      if (score > best_score)
        std::tie(best_score, best) = std::pair(score, is_clear ? Span{first, last} : whole);
    }
  }
  const auto date_if_apart = [&](Span left_out, std::size_t bin) {
    return sum_over(series, left_out).seconds > thresholds::kShortestPhase * all.seconds
               ? std::optional(static_cast<double>(bin) * series.bin_seconds)
               : std::nullopt;
  };
  return {date_if_apart({whole.first, best.first}, best.first),
          date_if_apart({best.last, whole.last}, best.last)};
}

}  // namespace taushim
