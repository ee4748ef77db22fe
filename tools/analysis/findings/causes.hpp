#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tools/analysis/waits/wait_states.hpp"

// The reasons why a job can be slow. Each has a struct here with its evidence, a `find` in a file of this
// folder, and its words in tools/render/finding_text.cpp.
namespace taushim {

struct FindingSearch;

/// The sites that a finding is blamed on, together.
struct SiteCosts {
  std::size_t sites = 0;
  /// Whether the worst site has under 90% of the time.
  bool is_spread = false;
  CallTotals totals;
  Volume payloads;
};

namespace causes {

/// Tests and probes find nothing.
struct Polling {
  static void find(FindingSearch& search);

  SiteCosts costs;
  /// What the polls wait for, where that is known.
  std::optional<WaitGroup> waits;
};

/// Time in MPI's file calls.
struct SlowIo {
  static void find(FindingSearch& search);

  /// What the worst site does.
  enum class Access : std::uint8_t { no_data, large_pieces, small_pieces, small_collective_pieces };

  SiteCosts costs;
  Access access = Access::no_data;
};

/// Many quick calls whose time is latency.
struct TinyMessages {
  static void find(FindingSearch& search);

  SiteCosts costs;
  bool is_collective = false;
};

/// Some ranks idle in a call because others are late.
struct Waiting {
  static void find(FindingSearch& search);

  WaitGroup group;
  /// How many more sites the waits are spread over.
  std::size_t other_sites = 0;
  /// The ranks that hold the others up; empty if all take turns at it.
  std::vector<int> culprits;
  /// How many times as long as the waiting ranks the late one computes; nothing where a ratio would mislead.
  std::optional<double> compute_ratio;
};

/// Some ranks reach MPI_Finalize long before the last.
struct EarlyFinish {
  static void find(FindingSearch& search);
};

/// More ranks are confined to some CPUs than there are of those.
struct SharedCores {
  static void find(FindingSearch& search);

  /// The worst case.
  std::string host;
  std::string cpu_list;
  std::size_t cpus = 0;
  std::vector<int> ranks;
  std::size_t crowded_hosts = 0;
};

/// Whatever time in MPI the others have left.
struct Communication {
  static void find(FindingSearch& search);

  SiteCosts costs;
  bool follows_other_findings = false;
  bool has_trace = false;
};

}  // namespace causes

/// They are looked for in this order, and each takes the time that it explains.
using Cause = std::variant<causes::Polling, causes::SlowIo, causes::TinyMessages, causes::Waiting,
                           causes::EarlyFinish, causes::SharedCores, causes::Communication>;

}  // namespace taushim
