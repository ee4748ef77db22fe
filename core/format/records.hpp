#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "core/base/clock.hpp"

// A rank's data file: a header, then records that never move and hold no pointer. The running job updates
// them in place. docs/formats.md describes the layout; changing what a byte means needs a new version.
namespace taushim::format {

constexpr std::array<char, 8> kMagic = {'t', 'a', 'u', 's', 'h', 'i', 'm', '\n'};
constexpr std::uint32_t kVersion = 1;
constexpr std::uint32_t kByteOrderMark = 0x01020304;
/// A cache line, so that no two threads write to the same one.
constexpr std::size_t kRecordAlignment = 64;

constexpr std::size_t aligned(std::size_t size) {
  return (size + kRecordAlignment - 1) & ~(kRecordAlignment - 1);
}

enum Flags : std::uint32_t {
  sealed = 1,             ///< Rewritten at the end of measurement, with a checksum.
  finalized = 2,          ///< The rank reached MPI_Finalize.
  inherits_metadata = 4,  ///< The pairs marked `shared` in rank 0's file are this rank's too.
  outgrew_file = 8,       ///< The file could not grow, so later records are missing from it.
};

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t byte_order;
  /// Bytes in whole records, this header included. Stored after the record that it publishes.
  std::uint64_t used;
  /// CRC-32 of the used bytes of a sealed file, computed with this field zero.
  std::uint32_t checksum;
  std::uint32_t flags;
  std::int32_t rank;
  std::int32_t world_size;
  std::int64_t epoch_offset_ns;
  ClockPair first_clock;
  ClockPair last_clock;
  Ticks init_end;
  Ticks finalize_begin;
  /// Time between `init_end` and `finalize_begin` with measurement switched off.
  Ticks paused;
  /// Calls, messages and requests that could not be recorded for lack of space.
  std::uint64_t dropped;
  /// At MPI_Init and at MPI_Finalize.
  std::array<ClockOffset, 2> clock_offsets;
  /// CPU time for each stack sample; zero without sampling.
  std::uint64_t sample_period_ns;
  /// With `outgrew_file`: calls that were recorded but are not in this file.
  std::uint64_t unsaved_calls;
  /// The metric `all_cpu_wait_seconds` in files that have no `Metric` record for it; otherwise zero.
  std::uint64_t without_cpu_ns;
  /// The same in all files of a run and in its launch file; zero if unknown.
  std::uint64_t run_id;
  /// Time between `init_end` and `finalize_begin` in further calls that start or end MPI.
  Ticks starting_and_ending;
  std::uint64_t reserved;
};
static_assert(sizeof(Header) == 192);

/// Readers skip kinds that they do not know.
enum class Kind : std::uint32_t {
  padding = 1,
  thread,
  timer,
  module,
  site,
  sizes,
  peer,
  metadata,
  symbol,
  journal,
  communicator,
  waiting,
  polls,
  event,
  samples,
  process,
  note,
  metric,
  interval,
  inlined_caller,
  caller,
  path,
  durations,
  file,
  file_call,
  cpus,
  kernel_time,
  stretches,
  instances,
  suspension,
  shared_object,
  stack,
  vitals,
  device,
};

struct RecordHeader {
  Kind kind;
  /// Includes this header, the trailing items and the padding.
  std::uint32_t size;
};

struct Thread {
  static constexpr Kind kKind = Kind::thread;
  RecordHeader header;
  std::uint32_t id;
  std::uint32_t kernel_id;
  Ticks start;
  /// Zero while it runs.
  Ticks end;
  /// Time in calls that ended before `Header::init_end`.
  Ticks in_calls_before_init_end;
};
static_assert(sizeof(Thread) == 40);

/// Timers with lower ids are MPI calls.
constexpr std::uint32_t kFirstApplicationTimer = 1U << 16;

/// Followed by two texts: the name and the group.
struct Timer {
  static constexpr Kind kKind = Kind::timer;
  RecordHeader header;
  std::uint32_t id;
  std::array<std::uint32_t, 2> lengths;
};
static_assert(sizeof(Timer) == 20);

/// Followed by two texts: the path and the build id in hexadecimal.
struct Module {
  static constexpr Kind kKind = Kind::module;
  RecordHeader header;
  std::uint32_t id;
  std::array<std::uint32_t, 2> lengths;
};
static_assert(sizeof(Module) == 20);

enum class FrameKind : std::uint32_t { native, interpreted };

/// An interpreted frame's module has the source file and the function as its two texts, and its offset is the
/// line. A reader that ignores `kind` finds the same in the frame's `Symbol`.
struct Frame {
  std::uint32_t module;
  FrameKind kind;
  /// A return address, less the module's load bias.
  std::uint64_t offset;
};
static_assert(sizeof(Frame) == 16);

/// One timer, called from one place, inside one parent site, on one thread. Followed by its frames, innermost
/// first.
struct Site {
  static constexpr Kind kKind = Kind::site;
  RecordHeader header;
  /// When the call in progress began; zero if there is none.
  Ticks entered;
  /// When the last call ended.
  Ticks left;
  std::uint64_t calls;
  Ticks total;
  Ticks shortest;
  Ticks longest;
  /// Counts from 1 in a file.
  std::uint32_t id;
  /// Zero at the top level.
  std::uint32_t parent;
  std::uint32_t thread;
  std::uint32_t timer;
  std::uint32_t frames;
  /// Nonzero if some of `calls` were not timed, and `total` holds an estimate for them.
  std::uint32_t is_estimated;
};
static_assert(sizeof(Site) == 80);

__extension__ using Wide = unsigned __int128;

/// Statistics of byte counts, in integers so that recording never touches the floating-point unit.
struct Moments {
  std::uint64_t count = 0;
  std::uint64_t sum = 0;
  std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t most = 0;
  Wide sum_of_squares = 0;

  void add(std::uint64_t value) {
    ++count;
    sum += value;
    if (value < least) least = value;
    if (value > most) most = value;
    sum_of_squares += Wide{value} * value;
  }

  /// Removes a cancelled message. If another thread added it, the sums wrap here and cancel out on merging.
  void retract(std::uint64_t value) {
    --count;
    sum -= value;
    sum_of_squares -= Wide{value} * value;
  }

  void merge(const Moments& other) {
    count += other.count;
    sum += other.sum;
    if (other.least < least) least = other.least;
    if (other.most > most) most = other.most;
    sum_of_squares += other.sum_of_squares;
  }
};
static_assert(sizeof(Moments) == 48);

enum class Channel : std::uint32_t {
  message_sent,      ///< Point-to-point.
  message_received,  ///< Point-to-point, at the site that posted the receive.
  bulk_sent,         ///< Collective, one-sided or file.
  bulk_received,
  tau_collective,    ///< The one size that TAU reports for a collective.
  received_in_wait,  ///< A nonblocking receive, counted again at the site that completed it.
};
constexpr std::size_t kChannels = 6;

/// Bucket 0 holds empty messages, bucket b those of 2^(b-1) to 2^b - 1 bytes, and the last all larger ones.
constexpr std::size_t kBuckets = 40;
using Histogram = std::array<std::uint64_t, kBuckets>;

constexpr std::size_t bucket_of(std::uint64_t bytes) {
  const auto width = static_cast<std::size_t>(std::bit_width(bytes));
  return width < kBuckets ? width : kBuckets - 1;
}

struct Sizes {
  static constexpr Kind kKind = Kind::sizes;
  RecordHeader header;
  std::uint32_t site;
  Channel channel;
  Moments bytes;
  Histogram histogram;
};
static_assert(sizeof(Sizes) == 384);

/// What one site sent to one world rank.
struct Peer {
  static constexpr Kind kKind = Kind::peer;
  RecordHeader header;
  std::uint32_t site;
  std::int32_t rank;
  Moments bytes;
};
static_assert(sizeof(Peer) == 64);

/// Followed by two texts: the key and the value.
struct Metadata {
  static constexpr Kind kKind = Kind::metadata;
  RecordHeader header;
  std::uint32_t shared;
  std::array<std::uint32_t, 2> lengths;
};
static_assert(sizeof(Metadata) == 20);

/// What a sampled instruction does.
enum class InstructionKind : std::uint8_t { unknown, scalar, vector, memory, other };
/// How code was compiled. `looks_unoptimised` is judged by its instructions, and the rest by its flags.
enum class Build : std::uint8_t {
  unknown,
  optimised,
  unoptimised,
  looks_unoptimised,
  sanitizer,
  run_time_checks
};

/// A frame's place in the source. Followed by two texts: the function and the source file.
struct Symbol {
  static constexpr Kind kKind = Kind::symbol;
  RecordHeader header;
  Frame frame;
  std::uint32_t line;
  std::array<std::uint32_t, 2> lengths;
  InstructionKind instruction;
  Build build;
  std::uint16_t reserved;
};
static_assert(sizeof(Symbol) == 40);

/// A function into which the frame's code was inlined, and the line of that call. These follow the frame's
/// `Symbol`, innermost first. Followed by two texts: the function and the source file.
struct InlinedCaller {
  static constexpr Kind kKind = Kind::inlined_caller;
  RecordHeader header;
  Frame frame;
  std::uint32_t line;
  std::array<std::uint32_t, 2> lengths;
  std::uint32_t reserved;
};
static_assert(sizeof(InlinedCaller) == 40);

/// Followed by `capacity` bytes, which hold the journal from `flushed` to `committed`; its file has the rest.
struct Journal {
  static constexpr Kind kKind = Kind::journal;
  RecordHeader header;
  std::uint32_t thread;
  std::uint32_t capacity;
  std::uint64_t flushed;
  std::uint64_t committed;
  /// Nonzero if later events were left out.
  std::uint32_t truncated;
  std::uint32_t reserved;
};
static_assert(sizeof(Journal) == 40);

/// World ranks `first`, `first + stride` and so on.
struct RankRun {
  std::int32_t first;
  std::int32_t stride;
  std::int32_t count;
};

constexpr std::uint64_t kWorldKey = 1;

/// In a traced run, followed by the `RankRun`s of the local and then the remote group. The record of a freed
/// communicator is reused; a traced run first moves it to the rank's file of communicators.
struct Communicator {
  static constexpr Kind kKind = Kind::communicator;
  RecordHeader header;
  /// The id that the journal uses.
  std::uint32_t id;
  std::uint32_t local_runs;
  std::uint32_t remote_runs;
  /// Tells the two groups of an intercommunicator apart: 0 or 1.
  std::uint32_t side;
  /// The same on all its members and on no other communicator; zero if its creation was not seen.
  std::uint64_t key;
  /// MPI's handle; zero once it is freed.
  std::uint64_t handle;
  /// Blocking collectives that have ended, and nonblocking ones that have started.
  std::uint64_t collectives;
  std::int32_t rank;
  std::int32_t size;
  /// Zero in an intracommunicator.
  std::int32_t remote_size;
  /// How many communicators were made from this one. The count goes into each child's key.
  std::uint32_t children;
};
static_assert(sizeof(Communicator) == 64);

/// A window or an open file. Its members number its collective calls alike, as they do a communicator's. The
/// record is reused once `handle` is zero.
struct SharedObject {
  /// The top bits of `key`. Those of a communicator's key differ from both.
  static constexpr std::uint64_t kWindow = 2, kFile = 3;
  static constexpr unsigned kTypeShift = 61;

  static constexpr Kind kKind = Kind::shared_object;
  RecordHeader header;
  std::uint64_t key;
  std::uint64_t handle;
  /// Blocking collective calls that have ended.
  std::uint64_t collectives;
  std::int32_t rank;
  std::int32_t size;
};
static_assert(sizeof(SharedObject) == 40);

/// A message or a collective that a call waits for, with the arguments as the application gave them.
struct WaitTarget {
  enum class What : std::uint32_t { send, receive, collective, other };
  static constexpr std::int32_t kAny = -1;
  static constexpr std::int32_t kNobody = -2;

  /// MPI's handle, which may also be that of a `SharedObject`.
  std::uint64_t communicator;
  /// A rank of the communicator, or of its remote group; `kAny`; or `kNobody` for MPI_PROC_NULL.
  std::int32_t peer;
  std::int32_t tag;
  What what;
  /// The low bits of `Communicator::collectives` once a nonblocking collective had started; else zero.
  std::uint32_t number;

  // A blocking collective uses these three for what its members must agree on, each plus one, and zero if it
  // is unknown: `peer` for the root, `tag` for the bytes that it sends, and `number` for those that it
  // receives from each member.
};
static_assert(sizeof(WaitTarget) == 24);

/// What a thread's latest blocking call or poll waits for.
struct Waiting {
  static constexpr Kind kKind = Kind::waiting;
  RecordHeader header;
  std::uint32_t thread;
  /// The site of that call.
  std::uint32_t site;
  /// May be more than `targets` holds.
  std::uint32_t count;
  std::uint32_t reserved;
  std::array<WaitTarget, 31> targets;
};
static_assert(sizeof(Waiting) == 768);

/// A site's polls that found nothing.
struct Polls {
  static constexpr Kind kKind = Kind::polls;
  RecordHeader header;
  std::uint32_t site;
  std::uint32_t reserved;
  /// Failed polls that the `Site` record counts and times.
  std::uint64_t timed;
  /// Failed polls that `Site::calls` leaves out, and whose time `Site::total` estimates.
  std::uint64_t untimed;
  /// When a poll last found something after one had failed; zero if none has.
  Ticks last_found;
};
static_assert(sizeof(Polls) == 40);

/// One thread's values of one of the application's events. Followed by two texts: the name, and nothing.
struct Event {
  static constexpr Kind kKind = Kind::event;
  RecordHeader header;
  /// The same on every thread.
  std::uint32_t id;
  std::uint32_t thread;
  /// For a context event's values inside one site, that site's id plus one. Otherwise zero.
  std::uint32_t context;
  std::array<std::uint32_t, 2> lengths;
  std::uint32_t reserved;
  std::uint64_t count;
  double sum;
  double sum_of_squares;
  double least;
  double most;
};
static_assert(sizeof(Event) == 72);

/// How often one thread was sampled with one stack. Followed by the innermost frames; `callers` has the rest.
struct Samples {
  enum Flag : std::uint16_t {
    other_thread =
        1,        ///< Not the thread that started MPI. One that has no record of its own counts as thread 0.
    in_mpi = 2,   ///< In an MPI call whose site is not known.
    idle = 4,     ///< Waiting in the OpenMP runtime.
    cut_off = 8,  ///< The outermost callers are missing.
    in_file_call = 16,
    in_device = 32,  ///< In the runtime of an accelerator.
  };

  static constexpr Kind kKind = Kind::samples;
  RecordHeader header;
  std::uint32_t thread;
  /// The innermost open site, or zero.
  std::uint32_t site;
  /// CPU time, in units of `Header::sample_period_ns`.
  std::uint64_t count;
  std::uint32_t frames;
  std::uint16_t callers;
  std::uint16_t flags;
};
static_assert(sizeof(Samples) == 32);

/// A node in the tree of callers, which paths and samples share. `parent` leads outwards.
struct Caller {
  static constexpr Kind kKind = Kind::caller;
  RecordHeader header;
  /// Counts from 1 in a file.
  std::uint32_t id;
  /// Zero for the outermost frame.
  std::uint32_t parent;
  Frame frame;
};
static_assert(sizeof(Caller) == 32);

/// The calls at one site that came through the same callers.
struct Path {
  struct Tally {
    std::uint64_t calls;
    Ticks ticks;
  };

  static constexpr Kind kKind = Kind::path;
  RecordHeader header;
  /// Zero for file calls outside MPI, whose own frame is then the first of `callers`.
  std::uint32_t site;
  /// Zero if the stack could not be followed.
  std::uint32_t callers;
  /// Calls that were each unwound and found on this path.
  Tally exact;
  /// Weights from a sample of the other calls, by which readers divide the rest of the site's totals.
  Tally sampled;
  /// A weight from a sample of the site's stretches, by which readers divide their time.
  Ticks sampled_stretches;
};
static_assert(sizeof(Path) == 56);

/// A stretch is the time from the end of a thread's last call that may wait to the start of the next. This
/// has the sum of those that led up to one site.
struct Stretches {
  static constexpr Kind kKind = Kind::stretches;
  RecordHeader header;
  std::uint32_t site;
  std::uint32_t reserved;
  Ticks total;
};
static_assert(sizeof(Stretches) == 24);

/// A sample of a rank's blocking collectives: those whose `hash_of` is at most `limit`. All members of a
/// communicator number its collectives alike, so they keep the same ones without communicating.
struct Instances {
  struct Entry {
    /// `Communicator::key`
    std::uint64_t communicator;
    std::uint32_t number;
    std::uint32_t site;
    Ticks duration;
    /// The stretch that led up to the call.
    Ticks stretch;
  };

  static constexpr std::uint64_t hash_of(std::uint64_t communicator, std::uint32_t number) {
    const std::uint64_t spread = (communicator + number) * 0x9E3779B97F4A7C15ULL;
    return (spread ^ spread >> 32) * 0xBF58476D1CE4E5B9ULL;
  }

  static constexpr Kind kKind = Kind::instances;
  RecordHeader header;
  /// Halves each time that `entries` is full.
  std::uint64_t limit;
  std::uint64_t count;
  std::array<Entry, 255> entries;
};
static_assert(sizeof(Instances) == 8184);

enum class KernelCause : std::uint32_t { sleep, page_faults, system_call, device_sleep };

/// Time that the main thread spent in the kernel under one caller, outside MPI and file calls. Followed by
/// two texts: the system call if it is known, and nothing.
struct KernelTime {
  static constexpr Kind kKind = Kind::kernel_time;
  RecordHeader header;
  /// Zero if the place is unknown.
  std::uint32_t callers;
  KernelCause cause;
  double seconds;
  std::array<std::uint32_t, 2> lengths;
};
static_assert(sizeof(KernelTime) == 32);

/// Time in which the whole process stood still, as after SIGSTOP. It is no part of the run.
struct Suspension {
  static constexpr Kind kKind = Kind::suspension;
  RecordHeader header;
  /// The site whose total includes the time, or zero if the main thread was outside MPI.
  std::uint32_t site;
  std::uint32_t reserved;
  Ticks ticks;
};
static_assert(sizeof(Suspension) == 24);

/// A histogram of a site's call durations, without those below 2^`shift` ticks.
struct Durations {
  static constexpr Kind kKind = Kind::durations;
  RecordHeader header;
  std::uint32_t site;
  std::uint32_t shift;
  /// Time in slow calls that waited for sends alone.
  Ticks for_sends;
  /// Entry c counts calls from 2^(shift + c) ticks to twice that, and the last one all longer calls too.
  std::array<std::uint64_t, 21> calls;
};
static_assert(sizeof(Durations) == 192);

/// Ends with a zero byte. A longer path keeps its end, after `...`.
using PathText = std::array<char, 464>;

inline PathText path_text(std::string_view path) {
  PathText text{};
  const std::size_t dots = path.size() < text.size() ? 0 : std::string_view("...").copy(text.data(), 3);
  path.substr(dots == 0 ? 0 : path.size() + dots + 1 - text.size())
      .copy(text.data() + dots, text.size() - dots);
  return text;
}

/// Totals of the calls outside MPI on one file. A record may be reused for another file, after its totals
/// have moved to the record whose path is empty.
struct File {
  static constexpr Kind kKind = Kind::file;
  RecordHeader header;
  Ticks ticks;
  std::uint64_t bytes_read;
  std::uint64_t bytes_written;
  PathText path;
  std::uint64_t opens;
};
static_assert(sizeof(File) == 504);

/// These stand in place of a path. A standard stream that is redirected to a file has that file's path.
constexpr std::string_view kCallsOnNames = "(calls on names)";
constexpr std::array<std::string_view, 2> kStandardStreams = {"(standard output)", "(standard error)"};

enum class FileOperation : std::uint32_t { opening, reading, writing, syncing, closing, looking_up };

/// The file call that the main thread is in, or keeps repeating.
struct FileCall {
  static constexpr Kind kKind = Kind::file_call;
  RecordHeader header;
  std::uint32_t thread;
  FileOperation operation;
  /// Zero if there is none.
  Ticks since;
  PathText path;
};
static_assert(sizeof(FileCall) == 488);

/// The CPUs that the rank's compute threads may use, a bit for each.
struct Cpus {
  static constexpr Kind kKind = Kind::cpus;
  RecordHeader header;
  std::array<std::uint64_t, 31> words;
};
static_assert(sizeof(Cpus) == 256);

/// An accelerator of the host, as its driver tells. One rank of each host has these. Followed by two texts:
/// its name, and the CPUs that are near it.
struct Device {
  static constexpr Kind kKind = Kind::device;
  RecordHeader header;
  /// From the first reading to the last. The next three are NaN if the driver does not give them.
  double seconds;
  double busy_seconds;
  double peak_memory_bytes;
  double joules;
  std::array<std::uint32_t, 2> lengths;
  /// How many of `pids` are in use, or -1 if the driver does not list processes.
  std::int32_t processes;
  /// Every process that was seen to use the device, whoever's it is, by its id on the host.
  std::array<std::int32_t, 65> pids;
};
static_assert(sizeof(Device) == 312);

/// How to tell whether the rank still runs.
struct Process {
  static constexpr Kind kKind = Kind::process;
  RecordHeader header;
  std::int32_t pid;
  /// The heartbeat: the period at which `Header::last_clock` is updated; zero if there is none.
  std::uint32_t beat_ms;
  /// Equal on hosts where `pid` and `started` would name the same process; zero if unknown.
  std::uint64_t pid_space;
  /// In the kernel's clock ticks since boot.
  std::uint64_t started;
  /// Threads that neither MPI nor taushim started, at the last heartbeat; zero if unknown.
  std::uint32_t application_threads;
  /// Nonzero if the file is mapped, and so has every store up to the rank's death.
  std::uint32_t is_mapped;
};
static_assert(sizeof(Process) == 40);

/// Where a thread was last seen, or several threads that do the same. It is rewritten as they move on, and a
/// sealed file has none.
struct Stack {
  enum Flag : std::uint32_t {
    asleep = 1,
    in_mpi = 2,
    in_openmp = 4,    ///< Waiting in the OpenMP runtime.
    parked = 8,       ///< Only another thread of the process can end its wait.
    departing = 16,   ///< Where `Vitals::departure` happened.
    in_handler = 32,  ///< A signal handler departed, and the frames are those that the signal interrupted.
  };
  struct Entry {
    Frame frame;
    /// Since when every sighting has had this frame.
    Ticks since;
  };

  static constexpr Kind kKind = Kind::stack;
  RecordHeader header;
  std::uint32_t kernel_id;
  /// Zero in a record that is not in use.
  std::uint32_t threads;
  std::uint32_t flags;
  std::uint32_t frames;
  /// When the thread was last seen, and since when it has had these flags.
  Ticks seen;
  Ticks since;
  /// The system call in which it sleeps, padded with zeros.
  std::array<char, 24> system_call;
  /// Innermost first.
  std::array<Entry, 32> entries;
};
static_assert(sizeof(Stack) == 832);

/// How a process began to end before MPI_Finalize.
enum class Departure : std::uint32_t { none, exit, abort, signal };

/// What tells afterwards why a rank died. It is rewritten several times a second, and a sealed file has none.
struct Vitals {
  struct Memory {
    double bytes;
    /// The steepest recent rise, in bytes a second.
    double rate;
  };

  static constexpr Kind kKind = Kind::vitals;
  RecordHeader header;
  Ticks seen;
  Memory resident;
  Memory address_space;
  /// The next update is due this long after `seen`.
  std::uint32_t pause_ms;
  /// Processes of the rank's control group that the kernel has killed for lack of memory during the run.
  std::uint32_t oom_kills;
  Ticks departed;
  Departure departure;
  /// The exit status, the code of MPI_Abort, or the signal.
  std::int32_t code;
};
static_assert(sizeof(Vitals) == 72);

/// Something that reports should say about the measurement. Followed by two texts: a sentence, and nothing.
struct Note {
  static constexpr Kind kKind = Kind::note;
  RecordHeader header;
  /// Nonzero if MPI calls went unseen, so that the run cannot be called healthy.
  std::uint32_t hides_calls;
  std::array<std::uint32_t, 2> lengths;
};
static_assert(sizeof(Note) == 20);

enum class Unit : std::uint32_t { count, seconds, bytes };
/// How the values of several ranks or intervals are combined.
enum class Combine : std::uint32_t { sum, largest };

/// Defines a metric, so that any reader can show it. Followed by two texts: its name, and nothing.
struct Metric {
  static constexpr Kind kKind = Kind::metric;
  RecordHeader header;
  /// Counts from 0 in a file.
  std::uint32_t id;
  Unit unit;
  Combine combine;
  std::array<std::uint32_t, 2> lengths;
  std::uint32_t reserved;
  /// The value so far. NaN if it is unknown, or if readers derive it from other records.
  double value;
};
static_assert(sizeof(Metric) == 40);

/// A period of the run, followed by `metrics` items of type `Value`. When neighbouring intervals merge, their
/// records are rewritten, so a reader skips any that begins before the previous one ends.
struct Interval {
  struct Value {
    std::uint32_t metric;
    std::uint32_t reserved;
    double value;
  };
  /// Time in an MPI site. Zero seconds mark an unused slot.
  struct SiteTime {
    std::uint32_t site;
    float seconds;
  };
  /// Samples outside MPI, by their innermost frame. A count of zero marks an unused slot.
  struct FrameSamples {
    Frame frame;
    std::uint64_t count;
  };

  static constexpr Kind kKind = Kind::interval;
  RecordHeader header;
  Ticks start;
  Ticks end;
  std::uint32_t metrics;
  std::uint32_t reserved;
  /// The costliest sites and frames, in descending order.
  std::array<SiteTime, 8> sites;
  std::array<FrameSamples, 4> frames;
};
static_assert(sizeof(Interval) == 192 && sizeof(Interval::Value) == 16);

}  // namespace taushim::format
