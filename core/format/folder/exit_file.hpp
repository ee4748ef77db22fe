#pragma once

#include <map>

#include "core/base/files.hpp"
#include "core/format/metrics.hpp"

namespace taushim {

/// The end of a process's life, which comes after its data has been sealed. A process that lives on for long
/// appends this to its host's file. Appends from one host do not overlap, even on NFS.
struct ExitEntry {
  std::uint64_t run_id;
  std::int32_t rank;
  std::uint32_t byte_order;
  /// From the rank's last known time until MPI_Finalize returned.
  double late_finalize_seconds;
  /// From then until the process began to exit.
  double seconds;
  double cpu_seconds;
  double io_bytes;
};
static_assert(sizeof(ExitEntry) == 48);

/// A process that exits with a failure appends this too.
struct FailureEntry {
  static constexpr std::uint32_t kMark = 0x4c494146;

  std::uint64_t run_id;
  std::int32_t rank;
  /// In the place of `ExitEntry::byte_order`.
  std::uint32_t mark;
  std::uint64_t status;
  std::array<std::uint64_t, 3> reserved;
};
static_assert(sizeof(FailureEntry) == sizeof(ExitEntry));

/// The metrics that the run's entries give, by rank. Any that cannot be read are left out, as are those of
/// other runs.
std::map<int, MetricValues> read_exits(const Path& run, std::uint64_t run_id);

}  // namespace taushim
