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

  [[nodiscard]] double total() const { return compute + file_io + waiting + transfer + cpu_wait + blocked; }
};

/// One site's part of the budget. It refers to the job's summary.
struct SiteShare {
  const CallSite* site;
  const CallTotals* totals;
  const SiteDetail* detail;
  CallKind kind;
  double waiting = 0;
  /// The rest of its time, which at a file call is file I/O.
  double transfer = 0;
  /// Whether a trace has measured `waiting`.
  bool is_traced = false;

  [[nodiscard]] bool is_file_call() const { return kind.shape() == CallShape::file; }
};

/// Seconds of waiting at each site, as a trace measured them.
using TracedWaiting = std::map<CallSite, double>;

struct TimeAccount {
  Budget budget;
  std::vector<SiteShare> sites;
  /// The part of `budget.waiting` that is spent in MPI_Finalize, and so belongs to no site.
  double in_finalize = 0;
};

/// The seconds that ranks which ended early waited for the last one.
double waiting_in_finalize(const JobSummary& job);

/// Without `traced`, and for calls whose waits a trace does not hold, waiting is estimated from how long
/// calls take.
TimeAccount account_for_time(const JobSummary& job, const TracedWaiting* traced = nullptr);

}  // namespace taushim
