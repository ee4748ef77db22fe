// The reasons why a job can be slow, each with its evidence. The rules in rules/ find them, and
// tools/render/findings/ has their words.
#pragma once

#include <optional>
#include <variant>

#include "tools/analysis/verdict/cause_tree.hpp"

namespace taushim {

/// The sites that a finding is blamed on, together.
struct SiteCosts {
  std::size_t sites = 0;
  /// Whether the worst site has under 90% of the time.
  bool is_spread = false;
  std::uint64_t calls = 0;
  std::uint64_t failed_polls = 0;
  double bytes = 0;
  /// The finding's seconds at these sites. The rest is other ranks' waiting.
  double seconds = 0;
};

/// What a trace shows of a rank that others wait for.
struct TracedRank {
  /// The calls between which it computed meanwhile. `after` is empty at the start of the run.
  std::optional<CallSite> after;
  CallSite before;
  /// The share of the critical path that is its computing.
  double critical_share = 0;
};

/// Time outside MPI, summed over ranks, with its system calls, routines or the like.
struct OwnTime {
  double seconds = 0;
  std::vector<std::pair<std::string, double>> names;
};

/// Ranks that take longer than the others over the same stretches.
struct Lateness {
  std::vector<int> ranks;
  /// Seconds in those stretches: the latest rank's, and the mean of the ranks that wait.
  double work = 0;
  double others_work = 0;
  /// Where the difference is.
  std::optional<Culprit> culprit;
  std::size_t other_sites = 0;
  std::optional<TracedRank> traced;

  [[nodiscard]] double ratio() const { return others_work > 0 ? work / others_work : HUGE_VAL; }
};

namespace causes {

// How the job was launched.

/// The launcher started several processes, and each became a job of one rank.
struct SeparateJobs {
  int processes = 0;
};

struct UnusedCpus {
  double cores = 0;
  double threads = 0;
  /// Whether the job uses so much of its memory that it may have asked for the CPUs to get it.
  bool fills_memory = false;
  /// Whether it is a step that took only some of the batch job's CPUs, and left the rest to other steps.
  bool is_partial_step = false;
};

/// Seconds on the slowest rank.
struct SlowStart {
  double before_init = 0;
  double in_init = 0;
  double importing = 0;
  /// The part of `importing` that goes to compiling Python's sources.
  double compiling = 0;
};

struct SlowTransport {
  SiteCosts costs;
  /// Whether the ranks that talk over TCP share a host. If not, they have a fabric.
  bool is_within_hosts = false;
};

/// More ranks or threads are confined to some CPUs than there are of those.
struct SharedCores {
  /// The worst case.
  std::string host;
  std::string cpu_list;
  std::size_t cpus = 0;
  std::vector<int> ranks;
  std::size_t threads = 0;
  std::size_t crowded_hosts = 0;
  /// How many threads a rank should have, where the host has no CPU to spare for the others.
  std::optional<std::size_t> fitting_threads;
  double own_seconds = 0;
};

/// Threads that do not compute, such as MPI's own, take the CPUs of those that do.
struct SpinningThreads {
  double own_seconds = 0;
  int worst_rank = 0;
  std::string cpu_list;
  std::size_t compute_threads = 0;
  /// How much of those CPUs' time the job itself used.
  double share_used = 0;
};

/// Ranks were ready but had no CPU, and the job's own placement does not explain it.
struct CpuContention {
  double own_seconds = 0;
  int worst_rank = 0;
  std::string cpu_list;
  /// The CPU time of the job's own launcher on a host, if that explains most of the wait; else zero.
  double launcher_seconds = 0;
};

// Accelerators.

/// Ranks crowd on one device while another of their host is free.
struct SharedDevice {
  /// The worst case.
  std::string host;
  std::string device;
  std::vector<int> ranks;
  double busy_share = 0;
  std::size_t free_devices = 0;
  std::size_t crowded_hosts = 0;
};

/// Allocated devices that no process uses.
struct IdleDevice {
  std::size_t idle = 0;
  std::size_t all = 0;
};

/// The names are `device_actions`.
struct DeviceWait : OwnTime {
  /// The name that has most of the time, if any.
  std::string action;
  /// That of the job's devices. NaN if they cannot be seen.
  double busy_share = NAN;
  /// Whether some ranks wait for their devices so much longer that the others wait for them.
  bool is_uneven = false;
  double most_seconds = 0;
  double least_seconds = 0;
  std::vector<int> far_ranks;
};

// What ranks do outside MPI.

/// File calls outside MPI, and what belongs to them. Seconds are summed over ranks.
struct FileIo {
  double in_calls = 0;
  double formatting = 0;
  /// Lost to the launcher, which takes a CPU to forward standard output.
  double cpu_wait = 0;
  bool has_many_small_calls = false;
};

struct Sleeping : OwnTime {};

struct KernelTime : OwnTime {
  /// There is about one page fault for each page of the ranks' memory, so little of it was freed and used
  /// again.
  bool has_first_uses = false;
};

struct UnoptimisedCode : OwnTime {
  /// Whether debug information shows it, and not just the instructions.
  bool is_recorded = false;
};

struct SlowLibrary : OwnTime {
  /// If not, it is the reference BLAS.
  bool is_pickle = false;
};

struct Interpreter {
  /// The part of its time that is in brief calls of compiled modules.
  double in_brief_calls = 0;
};

/// Threads wait in serial stretches or for a slower thread.
struct IdleThreads {
  /// Of the worst rank.
  int rank = 0;
  int threads = 0;
  double efficiency = 0;
  /// Whether the main thread works alone at the finding's place.
  bool is_serial = false;
};

/// A rank's memory rises steadily to the end of the run.
struct GrowingMemory {
  /// Of the rank that grows fastest.
  int rank = 0;
  MemoryGrowth growth;
  double bytes = 0;
  /// On the host that fills up first. Zero if the run does not tell.
  double limit = 0;
  double seconds_left = 0;
};

// Why ranks wait for one another.

struct IdleRanks {
  enum class Role : std::uint8_t { manager, spare, waits_for_other_job };
  Role role = Role::spare;
  /// The share of the run in which they work.
  double work_share = 0;
};

struct ManagerBottleneck {
  double work_share = 0;
  std::optional<Culprit> culprit;
};

/// One-sided access waits until its target calls MPI.
struct NoProgress {
  SiteCosts costs;
};

/// Loads are even, but a call always comes before the one that it needs.
struct BadOrder {
  bool waits_for_receiver = false;
  /// Whether the late rank is at the head of ranks that wait for one another in turn.
  bool is_chain = false;
  double seconds_at_site = 0;
  std::optional<TracedRank> traced;
};

struct SerialPhase : Lateness {
  /// If not, it recurs in each step.
  bool is_one_off = false;
};

/// Some ranks have more work.
struct Imbalance : Lateness {
  /// Why it is more work, and not a slower core.
  enum class Sign : std::uint8_t {
    other_code,
    large_ratio,
    other_stretches,
    more_memory,
    steady_ratio,
    totals_alone
  };
  Sign sign = Sign::large_ratio;
};

/// One part of a coupled job, or one member of an ensemble, takes longer than the rest.
struct UnevenGroups : Lateness {
  std::string name;
  /// Its share of the job's ranks if they were divided by the work.
  int fitting_ranks = 0;
};

struct SlowHost : Lateness {
  bool has_same_profile = false;
  /// The clocks of the slow host and of the others, if its is lower.
  std::optional<std::pair<double, double>> megahertz;
};

/// Loads are even in all, but the late rank changes.
struct MovingImbalance {
  std::size_t other_sites = 0;
};

/// Nothing shows that the late ranks have more work.
struct UnevenSpeed {
  /// The rank with the most time outside MPI, and its ratio to the mean of the others of its group.
  int rank = 0;
  double ratio = 1;
  /// Whether most of the waiting is for that rank.
  bool is_same_rank = false;
};

/// Tests and probes find nothing.
struct Polling {
  SiteCosts costs;
};

// What MPI's calls cost.

/// Time in MPI's file calls.
struct SlowIo {
  /// What the worst site does.
  enum class Access : std::uint8_t { no_data, large_pieces, small_pieces, small_collective_pieces };

  SiteCosts costs;
  Access access = Access::no_data;
  double piece_bytes = 0;
};

/// Many quick calls whose time is latency.
struct TinyMessages {
  SiteCosts costs;
  double message_bytes = 0;
  bool is_collective = false;
};

struct Communication {
  SiteCosts costs;
  double seconds_per_call = 0;
  double bytes_per_call = 0;
};

using Any =
    std::variant<SeparateJobs, UnusedCpus, SlowStart, SlowTransport, SharedCores, SpinningThreads,
                 CpuContention, SharedDevice, IdleDevice, DeviceWait, FileIo, Sleeping, KernelTime,
                 UnoptimisedCode, SlowLibrary, Interpreter, IdleThreads, GrowingMemory, IdleRanks,
                 ManagerBottleneck, NoProgress, BadOrder, SerialPhase, Imbalance, UnevenGroups, SlowHost,
                 MovingImbalance, UnevenSpeed, Polling, SlowIo, TinyMessages, Communication>;

}  // namespace causes
}  // namespace taushim
