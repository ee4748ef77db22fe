#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/format/place.hpp"
#include "core/format/rank_data.hpp"
#include "core/format/trace/event.hpp"
#include "core/settings/settings.hpp"

namespace taushim::trace {

/// One timer, called from one place. It has the same index on every rank.
struct Site {
  /// `MPI_Send`, or the application's name for a timer.
  std::string name;
  std::string group;
  bool is_mpi = false;
  /// Empty where unknown.
  Place place;
  /// As TAU spells the timer, and its call site if the run asked for those.
  std::string tau_name;
  std::string tau_call_site;
  auto operator<=>(const Site&) const = default;  // NOLINT(readability-implicit-bool-conversion)
};

/// One of the application's events.
struct Counter {
  std::string name;
  bool is_monotonic = false;
  auto operator<=>(const Counter&) const = default;  // NOLINT(readability-implicit-bool-conversion)
};

/// A communicator has the same index on all its members.
struct Communicator {
  /// `format::kWorldKey` for MPI_COMM_WORLD.
  std::uint64_t key = 0;
  /// Only an intercommunicator has a second group. Both are empty where the members are unknown.
  std::vector<format::RankRun> first;
  std::vector<format::RankRun> second;

  /// The members of both groups.
  [[nodiscard]] std::size_t size() const;
};

/// World ranks, in the group's order; -1 for a process of another job.
std::vector<int> members_of(const std::vector<format::RankRun>& group);

struct Location {
  int rank = 0;
  std::uint32_t thread = 0;
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  /// Whether later events were left out.
  bool truncated = false;
  /// A cursor positioned at the first event.
  std::unique_ptr<Cursor> events;
  /// Zero for a trace that was read from TAU's files.
  std::uint64_t journal_bytes = 0;
};

/// Maps one rank's ticks and ids to the trace's times and indices.
struct RankIds {
  Timebase time;
  int world_size = 0;
  /// By the rank's id, which counts from 1.
  std::vector<std::uint32_t> sites = {0};
  std::map<std::uint32_t, std::uint32_t> communicators;
  std::map<std::uint32_t, std::uint32_t> counters;
};

/// What the settings of a run say about its trace in TAU's format.
struct TauOptions {
  bool has_messages = true;
  TraceLayout layout = TraceLayout::native;
  /// The limit in bytes for all of a rank's threads together.
  std::uint64_t limit = UINT64_MAX;
};

struct Process {
  std::string host;
  /// Zero where unknown.
  Nanoseconds init_end = 0;
  Nanoseconds finalize_begin = 0;
  /// Time between those two points in calls that start or end a part of MPI, which the run excludes.
  Nanoseconds starting_and_ending = 0;
  /// Whether calls are missing from the middle of its events, as when measurement was switched off.
  bool has_gaps = false;
  /// Null for a trace that was read from TAU's files.
  std::shared_ptr<const RankIds> ids;
  /// The process's indices into `Trace::counters`, in the order of its data file.
  std::vector<std::uint32_t> counters;
  TauOptions tau;
  /// For each metric of the rank's intervals, by name: the start time and value of each interval.
  std::map<std::string, std::vector<std::pair<Nanoseconds, double>>> levels;
};

/// What a run or a set of TAU's files holds: definitions in memory, and events that are read on demand.
struct Trace {
  /// By rank, then thread.
  std::vector<Location> locations;
  std::map<int, Process> processes;
  /// Index 0 means no site.
  std::vector<Site> sites{1};
  std::vector<Counter> counters;
  /// Index 0 stands for any communicator whose members are unknown.
  std::vector<Communicator> communicators{1};
  /// Whether the events include `.TAU application`, as those from TAU's files do.
  bool has_root_timer = false;
  /// When the first thread of any rank began.
  Nanoseconds start = 0;
  std::function<Metadata(int rank)> metadata_of = [](int) { return Metadata(); };
  /// Errors of nesting or time order that were found and repaired in the events.
  std::vector<std::string> faults;
  std::vector<std::string> warnings;

  [[nodiscard]] int rank_of(const Moment& moment) const { return locations[moment.location].rank; }
};

/// The buffer size for each of `streams` readers or writers, so that their total stays small.
std::size_t buffer_share(std::size_t streams);

}  // namespace taushim::trace
