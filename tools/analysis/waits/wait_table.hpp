// The one table of waits, from which the budget, the findings, the `waits` table and the timeline all come.
#pragma once

#include "core/format/call_kinds.hpp"
#include "core/summary/job_summary.hpp"

namespace taushim {

/// Seconds, summed over ranks. Every second of every rank is in exactly one part.
struct Budget {
  double compute = 0;
  /// Includes MPI's file calls.
  double file_io = 0;
  /// Waiting in MPI for another rank, and in MPI_Finalize for the last one.
  double waiting = 0;
  /// All other time in MPI.
  double transfer = 0;
  double cpu_wait = 0;
  double blocked = 0;
  double device_wait = 0;

  [[nodiscard]] double total() const {
    return compute + file_io + waiting + transfer + cpu_wait + blocked + device_wait;
  }
};

/// What told a site's waiting from its transfer, from the least sure to the surest.
enum class WaitSource : std::uint8_t { durations, instances, trace };

/// Seconds of waiting, by the rank at the head of the chain of waits. -1 stands for an unknown rank.
using WaitsByRoot = std::map<int, double>;

/// One site's row. It refers to the job's summary.
struct SiteWaits {
  const CallSite* site;
  const CallTotals* totals;
  const SiteDetail* detail;
  CallKind kind;
  /// `key_of_site`
  std::uint32_t key = 0;
  double waiting = 0;
  /// The rest of its time, which at a file call is file I/O.
  double transfer = 0;
  WaitSource source = WaitSource::durations;
  /// Empty if the source is `durations`. Instances give only a sample of the seconds.
  WaitsByRoot by_root;

  [[nodiscard]] bool is_file_call() const { return kind.shape() == CallShape::file; }
  [[nodiscard]] double calls() const {
    return static_cast<double>(std::max<std::uint64_t>(totals->calls, 1));
  }
  /// The rank that most of the waiting is for, if there is one.
  [[nodiscard]] std::optional<int> main_root() const;
};

struct WaitTable {
  Budget budget;
  std::vector<SiteWaits> sites;
  /// The part of `budget.waiting` that is spent in MPI_Finalize, and so belongs to no site.
  double in_finalize = 0;
};

using TracedWaits = std::map<CallSite, WaitsByRoot>;
/// For a part of a run: the share of each site's time that the whole run's table has as waiting then.
using WaitingShares = std::map<CallSite, double>;

/// Whether the job spawned another one or connected to one, so that its ranks may wait for ranks outside it.
bool meets_other_jobs(const JobSummary& job);

/// Each site's row comes from the surest source that covers it.
WaitTable wait_table_of(const JobSummary& job, const TracedWaits* traced = nullptr,
                        const WaitingShares* dated = nullptr);

}  // namespace taushim
