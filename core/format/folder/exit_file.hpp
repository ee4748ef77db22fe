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

  void add_to(MetricValues& values) const;
};
static_assert(sizeof(ExitEntry) == 48);

/// The run's entries, by rank. Any that cannot be read are left out, as are those of other runs.
std::map<int, ExitEntry> read_exits(const Path& run, std::uint64_t run_id);

}  // namespace taushim
