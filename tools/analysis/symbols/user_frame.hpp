#pragma once

#include "core/summary/job_summary.hpp"
#include "core/summary/own_code.hpp"

namespace taushim {

/// Finds the frame of a call path that the user can act on. Going outwards from the MPI call, it skips
/// functions that only forward the call, and stops at the user's own code or at a routine that does real
/// work. It needs no list of libraries.
class UserFrames {
 public:
  /// `job` must outlive this.
  explicit UserFrames(const JobSummary& job);

  /// An index into `path`, which is one of `paths` and not empty.
  [[nodiscard]] std::size_t step_to_show(const CallPath& path, const Paths& paths) const;

 private:
  [[nodiscard]] double share_of_work(const PathStep& step) const;

  const Functions& functions_;
  double work_ = 0;
};

/// The calls of one MPI function under one place that the user can act on.
struct CallerTotals {
  CallSite site;
  PathTotals totals;
  /// The costliest call path through the place, and the place's index in that path.
  const CallPath* path = nullptr;
  std::size_t step = 0;
  double path_seconds = 0;
};

/// The costliest come first. The results point into `paths`.
std::vector<CallerTotals> callers_of(const std::string& function, const Paths& paths,
                                     const UserFrames& frames);
/// The same for all sites of a job.
std::vector<CallerTotals> callers_of(const JobSummary& job);

}  // namespace taushim
