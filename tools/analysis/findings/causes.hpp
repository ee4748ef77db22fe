// The reasons why a job can be slow. Each has a struct here with its evidence, a `find` in a file of this
// folder, and its words in tools/render/finding_text.cpp.
#pragma once

#include <optional>
#include <variant>

#include "core/summary/job_summary.hpp"

namespace taushim {

class FindingSearch;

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

/// Where a rank computed while others waited for it, by a trace.
struct Stretch {
  /// Nothing at the start of the run.
  std::optional<CallSite> after;
  CallSite before;
};

/// The function in which a rank works longer than the others do on average.
struct ExtraWork {
  Place place;
  double seconds = 0;
  double others = 0;
};

namespace causes {

/// More ranks or threads are confined to some CPUs than there are of those.
struct SharedCores {
  static void find(FindingSearch& search);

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

/// Ranks were ready but had no CPU, and the job's own placement does not explain it.
struct CpuContention {
  static void find(FindingSearch& search);

  double own_seconds = 0;
  int worst_rank = 0;
  std::string cpu_list;
  /// The CPU time of the job's own launcher on a host, if that explains most of the wait; else zero.
  double launcher_seconds = 0;
};

/// File calls outside MPI.
struct FileIo {
  static void find(FindingSearch& search);

  double own_seconds = 0;
  /// The rank with the most, and its files.
  int worst_rank = 0;
  std::vector<FileData> files;
  std::size_t file_count = 0;
  double bytes_read = 0;
  double bytes_written = 0;
  double opens = 0;
  double files_opened = 0;
  double name_calls = 0;
};

/// Time in MPI's file calls.
struct SlowIo {
  static void find(FindingSearch& search);

  /// What the worst site does.
  enum class Access : std::uint8_t { no_data, large_pieces, small_pieces, small_collective_pieces };

  SiteCosts costs;
  Access access = Access::no_data;
  double piece_bytes = 0;
};

/// Tests and probes find nothing.
struct Polling {
  static void find(FindingSearch& search);

  SiteCosts costs;
};

/// Many quick calls whose time is latency.
struct TinyMessages {
  static void find(FindingSearch& search);

  SiteCosts costs;
  double message_bytes = 0;
  bool is_collective = false;
};

/// Some ranks have more work all along, or do the same work more slowly because of their host.
struct Imbalance {
  static void find(FindingSearch& search);

  std::vector<int> late_ranks;
  /// Seconds of work: the latest rank's, and the mean of the ranks that wait.
  double late_work = 0;
  double others_work = 0;
  bool is_mostly_asleep = false;
  std::size_t other_sites = 0;
  std::optional<ExtraWork> extra;
  std::optional<Stretch> stretch;

  bool is_slow_host = false;
  /// Whether samples show the same functions in the same shares there.
  bool has_same_profile = false;
  /// The clocks of the slow host and of the others, if its is lower.
  std::optional<std::pair<double, double>> megahertz;
};

/// Loads are even, but a call always comes before the one that it needs.
struct BadOrder {
  static void find(FindingSearch& search);

  bool waits_for_receiver = false;
  /// Whether the late rank is at the head of ranks that wait for one another in turn.
  bool is_chain = false;
  double seconds_at_site = 0;
  std::optional<Stretch> stretch;
};

/// Loads are even in all, but the late rank changes.
struct MovingImbalance {
  static void find(FindingSearch& search);

  std::size_t other_sites = 0;
  bool is_collective = false;
};

/// Threads wait in serial stretches or for a slower thread.
struct IdleThreads {
  static void find(FindingSearch& search);

  /// Of the worst rank.
  int rank = 0;
  int threads = 0;
  double efficiency = 0;
  /// Whether the main thread works alone at the finding's place, and for how long.
  bool is_serial = false;
  double seconds_there = 0;
};

/// Whatever transfer the others have left.
struct Communication {
  static void find(FindingSearch& search);

  SiteCosts costs;
  double seconds_per_call = 0;
  double bytes_per_call = 0;
  bool follows_other_findings = false;
};

/// A rank's memory rises steadily to the end of the run.
struct GrowingMemory {
  static void find(FindingSearch& search);

  /// Of the rank that grows fastest.
  int rank = 0;
  MemoryGrowth growth;
  double bytes = 0;
  /// On the host that fills up first. Zero if the run does not tell.
  double limit = 0;
  double seconds_left = 0;
};

}  // namespace causes

/// They are looked for in this order, and each takes the time that it explains. Those that also make other
/// ranks wait come before those that only see the waiting.
using Cause =
    std::variant<causes::SharedCores, causes::CpuContention, causes::FileIo, causes::SlowIo, causes::Polling,
                 causes::TinyMessages, causes::Imbalance, causes::BadOrder, causes::MovingImbalance,
                 causes::IdleThreads, causes::Communication, causes::GrowingMemory>;

}  // namespace taushim
