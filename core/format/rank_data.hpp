#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/clock.hpp"
#include "core/format/call_kinds.hpp"
#include "core/format/frame.hpp"
#include "core/format/metrics.hpp"
#include "core/format/records.hpp"

// What one rank measured. The job and the tools derive every result from this.
namespace taushim {

using Metadata = std::map<std::string, std::string>;

/// How a note affects the verdict on a run.
enum class NoteKind : std::uint8_t { remark, hides_calls };
/// Keyed by the note's text.
using Notes = std::map<std::string, NoteKind>;

struct SizeStatistics {
  format::Moments bytes;
  format::Histogram histogram{};
};

/// The group of TAUg's own timers.
constexpr std::string_view kGlobalViewGroup = "TAU_GLOBAL_VIEW";

/// The calls at a site that came through one path of callers, with their inclusive time.
struct PathData {
  /// An id in `RankData::callers`; zero if the callers are unknown.
  std::uint32_t callers = 0;
  std::uint64_t calls = 0;
  Ticks ticks = 0;
  bool is_estimate = false;
  /// The path's part of `SiteData::stretches`.
  Ticks stretches = 0;
};

/// Calls that took from `least` to twice as long.
struct DurationClass {
  Ticks least = 0;
  std::uint64_t calls = 0;
};

struct SiteData {
  std::uint32_t parent = 0;
  std::uint32_t thread = 0;
  std::string timer;
  std::string group;
  /// False for the application's own timers and TAUg's.
  bool is_mpi = true;
  /// Innermost first.
  std::vector<Frame> frames;
  /// A call that never returned counts, and lasts until the last known time.
  std::uint64_t calls = 0;
  Ticks inclusive = 0;
  Ticks exclusive = 0;
  Ticks shortest = 0;
  Ticks longest = 0;
  std::uint64_t child_calls = 0;
  /// When the call that never returned began, or zero.
  Ticks open_since = 0;
  /// When the last timed call ended.
  Ticks last_left = 0;
  /// Those of `calls` that were polls and found nothing.
  std::uint64_t failed_polls = 0;
  /// When a poll last found something, or zero.
  Ticks last_found = 0;
  /// Whether the time is extrapolated from a sample of the calls.
  bool time_is_estimated = false;
  std::map<format::Channel, SizeStatistics> sizes;
  std::map<int, format::Moments> sent_to;
  /// The paths add up to `calls` and `inclusive`. Empty if none was recorded.
  std::vector<PathData> paths;
  /// A histogram, shortest class first, without the briefest calls. Empty if it was not recorded.
  std::vector<DurationClass> durations;
  /// Time in slow calls that waited for sends alone.
  Ticks waiting_for_sends = 0;
  /// The time that led up to the calls; see `format::Stretches`. Nothing unless they may wait.
  std::optional<Ticks> stretches;

  /// Includes TAUg's timers, since a rank that waits for others there is not computing either.
  [[nodiscard]] bool communicates() const { return is_mpi || group == kGlobalViewGroup; }
  /// A site may have bytes and no calls: its thread completed requests that another thread posted there.
  [[nodiscard]] bool is_used_mpi() const { return is_mpi && (calls != 0 || !sizes.empty()); }
  [[nodiscard]] format::Moments bytes(format::Channel channel) const;
  [[nodiscard]] std::uint64_t bytes_sent() const;
  [[nodiscard]] std::uint64_t bytes_received() const;
};

struct JournalTail {
  /// How much of the journal is in its file.
  std::uint64_t flushed = 0;
  std::string bytes;
  bool truncated = false;
};

/// What a thread's latest blocking call or poll waits for. It is current only if `site` is still open, or is
/// a poll that has just failed.
struct WaitingData {
  std::uint32_t site = 0;
  /// May be more than `targets` holds. Some of a call's requests may be complete already.
  std::uint32_t count = 0;
  std::vector<format::WaitTarget> targets;
};

struct CommunicatorData {
  format::Communicator facts{};
  /// World ranks, or -1 for a process of another job. Known only in a traced run.
  std::vector<format::RankRun> local;
  std::vector<format::RankRun> remote;
};

struct EventData {
  std::string name;
  format::Event values{};
};

struct SampleData {
  std::uint32_t thread = 0;
  /// The innermost open site, or zero.
  std::uint32_t site = 0;
  std::uint64_t count = 0;
  /// Innermost first. Samples inside an MPI call begin at its caller.
  std::vector<Frame> frames;
  /// The frames outside `frames`: an id in `RankData::callers`, or zero.
  std::uint32_t callers = 0;
  std::uint32_t flags = 0;

  [[nodiscard]] bool is(format::Samples::Flag flag) const { return (flags & flag) != 0; }
};

struct CallerData {
  /// Zero for the outermost.
  std::uint32_t parent = 0;
  Frame frame;
};

struct FileData {
  /// Empty in the entry that sums all the files without an entry of their own.
  std::string path;
  double seconds = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t opens = 0;

  /// Adds all but the path.
  void add(const FileData& other) {
    *this = {path, seconds + other.seconds, bytes_read + other.bytes_read,
             bytes_written + other.bytes_written, opens + other.opens};
  }
};
TAUSHIM_FIELDS(FileData, path, seconds, bytes_read, bytes_written, opens)

struct KernelTimeData {
  /// An id in `RankData::callers`, or zero.
  std::uint32_t callers = 0;
  format::KernelCause cause = format::KernelCause::sleep;
  std::string system_call;
  double seconds = 0;

  [[nodiscard]] std::string_view name() const {
    return cause == format::KernelCause::page_faults ? "page faults"
           : system_call.empty()                     ? "system calls"
                                                     : std::string_view(system_call);
  }
};

struct FileCallData {
  std::uint32_t thread = 0;
  format::FileOperation operation = format::FileOperation::opening;
  Ticks since = 0;
  std::string path;
};

/// See `format::Device`.
struct DeviceData {
  std::string host;
  std::string name;
  std::string near_cpus;
  double seconds = 0;
  double busy_seconds = 0;
  double peak_memory_bytes = 0;
  double joules = 0;
  bool lists_processes = false;
  std::vector<std::int32_t> pids;
};
TAUSHIM_FIELDS(DeviceData, host, name, near_cpus, seconds, busy_seconds, peak_memory_bytes, joules,
               lists_processes, pids)

/// See `format::Stack`.
struct StackData {
  std::uint32_t kernel_id = 0;
  std::uint32_t threads = 1;
  std::uint32_t flags = 0;
  Ticks seen = 0;
  Ticks since = 0;
  std::string system_call;
  /// Innermost first, each with the time since when it has been on the stack.
  std::vector<std::pair<Frame, Ticks>> frames;

  [[nodiscard]] bool is(format::Stack::Flag flag) const { return (flags & flag) != 0; }
};

struct IntervalData {
  Ticks start = 0;
  Ticks end = 0;
  /// Only the metrics with `is_kept_over_time`.
  MetricValues metrics;
  /// Seconds at the costliest MPI sites, by site id. These are lower bounds once intervals have merged.
  std::map<std::uint32_t, double> sites;
  /// The largest sample counts outside MPI, by innermost frame. These too may be lower bounds.
  std::map<Frame, std::uint64_t> samples;
};

struct ThreadData {
  std::uint32_t kernel_id = 0;
  Ticks start = 0;
  Ticks end = 0;
  Ticks in_calls_before_init_end = 0;
  JournalTail journal;
  WaitingData waiting;
  /// The thread stays in MPI while the main thread works, so its time there is no loss to the rank.
  bool is_listener = false;
};

struct RankData {
  int rank = 0;
  int world_size = 0;
  bool finalized = false;
  bool sealed = false;
  bool inherits_metadata = false;
  bool outgrew_file = false;
  std::uint64_t dropped = 0;
  std::uint64_t run_id = 0;
  format::Process process{};
  Timebase time;
  /// The latest time that the file records.
  Ticks last_known = 0;
  /// Zero if the rank has not reached that point.
  Ticks init_end = 0;
  Ticks finalize_begin = 0;
  /// The run: from `init_end` to `finalize_begin` or the last known time, less `paused` and less the calls in
  /// between that start or end MPI.
  Ticks measured = 0;
  Ticks paused = 0;
  /// The part of `paused` in which the whole process stood still.
  Ticks suspended = 0;
  std::vector<ThreadData> threads;
  std::map<std::uint32_t, SiteData> sites;
  /// Keyed by the id that the journal uses.
  std::map<std::uint32_t, CommunicatorData> communicators;
  /// These three are only in the data of a rank that has not finished.
  std::vector<format::SharedObject> shared_objects;
  std::vector<StackData> stacks;
  format::Vitals vitals{};
  std::vector<EventData> events;
  std::vector<SampleData> samples;
  /// CPU time for each sample; zero without sampling.
  double sample_seconds = 0;
  /// The caller with id n is at index n - 1, after its parent.
  std::vector<CallerData> callers;

  /// Costliest first.
  std::vector<FileData> files;
  /// The call paths of the main thread's file calls, with sampled times.
  std::vector<PathData> file_paths;
  std::optional<FileCallData> file_call;
  std::vector<KernelTimeData> kernel_times;
  /// Their `host` is empty.
  std::vector<DeviceData> devices;
  /// In the order of communicator and number.
  std::vector<format::Instances::Entry> instances;
  /// `format::Instances::limit`
  std::uint64_t instance_limit = UINT64_MAX;
  /// The CPUs that the compute threads may use, as `0-3,8`; empty if not recorded.
  std::string cpus;
  /// `metrics_of` adds the derived metrics to these.
  MetricValues recorded_metrics;
  /// In order, as the rank recorded them; `intervals_of` covers the whole run.
  std::vector<IntervalData> intervals;
  Metadata metadata;
  /// Keys of the pairs that every rank of the job has.
  std::set<std::string> shared_keys;
  SymbolTable symbols;
  Notes notes;

  /// False for calls that start or end MPI, for calls inside those, and for sites last used before the run.
  [[nodiscard]] bool is_in_run(const SiteData& site) const;
  /// Whether `site` communicates and is not nested in another site that does.
  [[nodiscard]] bool is_outermost_mpi(const SiteData& site) const;
  /// Each thread's MPI time during the run.
  [[nodiscard]] std::vector<Ticks> time_in_mpi_by_thread() const;
  /// Sets `is_listener` of each thread, from the sites and metrics.
  void find_listeners();
  /// That of the thread that has the most, other than a listener.
  [[nodiscard]] Ticks time_in_mpi() const;
  /// The MPI function in which a sample was taken; empty if it was taken outside MPI.
  [[nodiscard]] std::string_view mpi_call_of(const SampleData& sample) const;
  /// Empty if the rank has no such key.
  [[nodiscard]] std::string_view metadata_value(const std::string& key) const;
  [[nodiscard]] std::set<Frame> frames_of_sites() const;
  /// Whether the site lies, at any depth, inside another of the same timer.
  [[nodiscard]] bool is_inside_itself(const SiteData& site) const;
  /// The frames of all sites, samples and callers.
  [[nodiscard]] std::set<Frame> frames() const;
  /// This rank's row of the communication matrix, by world rank.
  [[nodiscard]] std::map<int, format::Moments> sent_to() const;
};

/// The recorded intervals, plus one for the rest of the run: the whole run if none was recorded, or the last
/// moments of a rank that was killed.
std::vector<IntervalData> intervals_of(const RankData& rank);

/// A rank's full metadata, including the shared pairs that the merge left only on rank 0.
Metadata restore_metadata(const RankData& rank, const RankData& rank_zero);

}  // namespace taushim
