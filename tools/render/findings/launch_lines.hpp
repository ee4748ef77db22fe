#pragma once

#include <string>

#include "core/summary/job_summary.hpp"

namespace taushim {

/// Advice, spelt for the launcher, MPI and batch system that ran the job. Where the job does not tell which
/// launcher it had, the lines are Open MPI's.
class LaunchLines {
 public:
  /// `job` must outlive this.
  explicit LaunchLines(const JobSummary& job) : job_(job) {}

  [[nodiscard]] std::string ranks(int count) const;
  /// More ranks than there are cores, of which the idle ones must give way.
  [[nodiscard]] std::string ranks_beyond_cores(int count) const;
  [[nodiscard]] std::string bind_to_cores() const;
  [[nodiscard]] std::string cores_for_each_rank(std::size_t count) const;
  /// `variable` is the one by which the devices' runtime chooses among them.
  [[nodiscard]] std::string device_for_each_rank(std::string_view variable) const;
  /// These two are in parentheses after a blank, or empty if the batch system has no such option.
  [[nodiscard]] std::string whole_nodes() const;
  [[nodiscard]] std::string without_hosts(const std::vector<std::string>& hosts) const;
  /// The settings that give each rank that many threads.
  [[nodiscard]] std::string threads(std::size_t count) const;
  /// The setting that lets MPI make progress in a thread of its own. Empty if the MPI has none.
  [[nodiscard]] std::string progress_thread() const;
  /// A sentence, after a blank, on how MPI can leave a CPU to others. Empty if no way is known.
  [[nodiscard]] std::string less_spinning() const;
  /// The job's settings that restrict MPI's transports, as `NAME=value`.
  [[nodiscard]] std::vector<std::string> transport_settings() const;
  /// The command that starts jobs of the job's own MPI.
  [[nodiscard]] std::string own_launcher() const;
  /// "Open MPI", or "the program's MPI" for one that is not known.
  [[nodiscard]] std::string_view mpi() const;

 private:
  [[nodiscard]] bool is_launched_by(std::string_view name) const {
    return job_.metadata_value("Launcher") == name;
  }

  const JobSummary& job_;
};

}  // namespace taushim
