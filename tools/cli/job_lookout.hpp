#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/base/control_group.hpp"
#include "core/base/files.hpp"
#include "tools/cli/child_process.hpp"

namespace taushim {

/// Watches for the jobs that the command of `taushim run` starts. Make it before running the command.
class JobLookout {
 public:
  /// `folder` is where their runs are expected.
  JobLookout(std::vector<std::string> command, Path folder, const Path& shim);
  JobLookout(const JobLookout&) = delete;
  JobLookout& operator=(const JobLookout&) = delete;
  ~JobLookout();

  /// If the command failed, stores how with its last run, and says how that job ended. Also says if no job
  /// was seen. It never throws, so that the command's status is passed on.
  void tell_of(const ChildEnd& end) const noexcept;

 private:
  [[nodiscard]] std::set<std::string> runs() const;
  [[nodiscard]] std::optional<Path> last_own_run(const std::set<std::string>& names) const;
  void tell_ending(const Path& run, const ChildEnd& end) const;
  void say_that_none_was_seen(const ChildEnd& end) const;

  const std::vector<std::string> command_;
  const Path folder_;
  const std::set<std::string> earlier_runs_;
  const std::string id_;
  const std::optional<MemoryGroup> group_ = MemoryGroup::of_this_process();
  const std::uint32_t earlier_oom_kills_ = group_ ? group_->oom_kills() : 0;
  /// A script may choose another folder. Then this still shows that a process on this node has loaded the
  /// recorder, as only an MPI call does.
  const int loads_;
};

}  // namespace taushim
