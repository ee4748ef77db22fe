#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/base/fields.hpp"
#include "core/format/place.hpp"
#include "core/format/rank_data.hpp"
#include "core/summary/instances.hpp"
#include "core/summary/rank_facts.hpp"
#include "core/summary/site_timing.hpp"

namespace taushim {

/// One quantity over the ranks that have it.
struct Spread {
  int ranks = 0;
  double sum = 0;
  double least = 0;
  double most = 0;
  int rank_with_most = 0;

  static Spread of(int rank, double value) { return {1, value, value, value, rank}; }
  void merge(const Spread& other);
  /// Ranks that lack the quantity count as zero.
  [[nodiscard]] double least_of(int all_ranks) const { return ranks < all_ranks ? 0 : least; }
  [[nodiscard]] double mean_of(int all_ranks) const { return all_ranks == 0 ? 0 : sum / all_ranks; }
};

struct CallTotals {
  std::uint64_t calls = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  /// Exclusive of calls made from callbacks.
  Spread seconds;
  std::uint64_t failed_polls = 0;
  /// Whether the time is extrapolated from a sample of the calls.
  bool time_is_estimated = false;

  /// Adds another site of the same rank.
  void add(const RankData& rank, const SiteData& site);
  /// Adds the totals of other ranks.
  void merge(const CallTotals& other);
};

/// One of the application's timers, or TAUg's.
struct TimerTotals {
  std::uint64_t calls = 0;
  /// Without the timers and MPI calls inside it.
  Spread exclusive;
  /// Recursive calls of the timer count once.
  Spread inclusive;
  /// True for TAUg's timers.
  bool is_ours = false;

  void merge(const TimerTotals& other);
};

/// The values of one of the application's events.
struct EventTotals {
  std::uint64_t count = 0;
  double sum = 0;
  double least = 0;
  double most = 0;

  [[nodiscard]] double mean() const { return count == 0 ? 0 : sum / static_cast<double>(count); }
  void merge(const EventTotals& other);
};

/// By name, with the rank's threads summed.
std::map<std::string, TimerTotals> timers_of(const RankData& rank);
std::map<std::string, EventTotals> events_of(const RankData& rank);

/// One metric over the ranks that have it.
struct MetricTotals {
  Unit unit = Unit::count;
  Combine combine = Combine::sum;
  Spread ranks;

  [[nodiscard]] double total() const { return combine == Combine::largest ? ranks.most : ranks.sum; }
};

struct PathTotals {
  double seconds = 0;
  std::uint64_t calls = 0;
  bool is_estimate = false;

  void merge(const PathTotals& other) {
    *this = {seconds + other.seconds, calls + other.calls, is_estimate || other.is_estimate};
  }
};

using Paths = std::map<CallPath, PathTotals>;

constexpr const char* kLostThreadNote = "incomplete: the figures lack threads whose files cannot be read";
constexpr const char* kSuspendedNote =
    "processes of the job were suspended for a while, as by SIGSTOP; that time is left out of their run";

/// What a verdict needs to know of a site, beside its totals.
struct SiteDetail {
  SiteTiming timing;
  Paths paths;
  /// The site's time on threads that only listen; see `ThreadData::is_listener`.
  double listening_seconds = 0;

  [[nodiscard]] bool listens(const CallTotals& totals) const {
    return listening_seconds > totals.seconds.sum / 2;
  }
};
TAUSHIM_FIELDS(SiteDetail, timing, paths, listening_seconds)

/// A job's totals, which can be reduced over a tree. Of its parts only `facts`, `texts` and `devices` grow
/// with the number of ranks.
struct JobSummary {
  std::string program;
  int world_size = 0;
  int ranks = 0;
  /// The ranks that a report's selection excludes. The job never sets it.
  int ranks_left_out = 0;
  int outgrown_files = 0;
  int truncated_traces = 0;
  std::map<std::string, MetricTotals, std::less<>> metrics;
  /// The denominator for shares of the run. Each rank adds its `measured`, or its time in MPI calls if that
  /// is more, as when several of its threads are in MPI at once.
  double share_base = 0;
  /// Ranks whose threads together spent longer in MPI than the run took.
  int overlapping_ranks = 0;
  /// Ranks on which a single thread did so, which means that the data is wrong.
  int inconsistent_ranks = 0;
  Notes notes;
  /// MPI calls that lie in the run.
  std::map<std::string, CallTotals> calls;
  std::map<CallSite, CallTotals> sites;
  std::map<std::string, TimerTotals> timers;
  std::map<std::string, EventTotals> events;

  /// Has the same keys as `sites`.
  std::map<CallSite, SiteDetail> details;
  /// The tree of causes, with each leaf's seconds on the ranks that have it among their costliest.
  std::map<Work, Spread> work;
  Functions functions;
  /// One entry for each rank with data, in the order in which they were merged.
  std::vector<RankFacts> facts;
  /// Hosts, programs and lists of CPUs, by `key_of_text`.
  std::map<std::uint32_t, std::string> texts;
  /// That of the first rank.
  Metadata metadata;
  /// The CPU time that one sample stands for.
  double sample_seconds = 0;
  CostliestFiles files;
  InstanceList instances;
  TimeSeries series;
  std::vector<DeviceData> devices;

  /// One rank's summary, for sending to other ranks. It leaves out paths and functions of negligible cost.
  static JobSummary of(const RankData& rank, const SymbolTable& symbols);
  void merge(const JobSummary& other);

  [[nodiscard]] Spread spread_of(const Metric& metric) const;
  [[nodiscard]] Spread measured() const { return spread_of(metrics::kSeconds); }
  [[nodiscard]] Spread mpi() const { return spread_of(metrics::kMpiSeconds); }
  /// All time outside MPI.
  [[nodiscard]] Spread compute() const { return spread_of(metrics::kOutsideMpiSeconds); }
  /// From the start of the first process to the end of the last. Nothing unless the run measured that.
  [[nodiscard]] std::optional<double> wall_seconds() const;
  /// Empty if the first rank has no such key.
  [[nodiscard]] std::string_view metadata_value(const std::string& key) const;
  [[nodiscard]] std::uint64_t dropped() const { return whole_number(spread_of(metrics::kDropped).sum); }
  [[nodiscard]] int finalized_ranks() const { return static_cast<int>(spread_of(metrics::kFinalized).sum); }
  [[nodiscard]] bool complete() const {
    return finalized_ranks() + ranks_left_out == world_size && !notes.contains(kLostThreadNote);
  }
  /// False for a TAU profile without call sites.
  [[nodiscard]] bool knows_places() const;
};
TAUSHIM_FIELDS(JobSummary, program, world_size, ranks, ranks_left_out, outgrown_files, truncated_traces,
               metrics, share_base, overlapping_ranks, inconsistent_ranks, notes, calls, sites, timers,
               events, details, work, functions, facts, texts, metadata, sample_seconds, files, instances,
               series, devices)

}  // namespace taushim
