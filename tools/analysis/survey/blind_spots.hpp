#pragma once

#include <string>
#include <vector>

#include "core/summary/job_summary.hpp"

namespace taushim {

/// A reason why a fault might not show in the figures. A run that has any is never called healthy.
struct BlindSpot {
  enum class Kind : std::uint8_t {
    dropped_records,
    outgrown_files,      ///< `count` ranks have them.
    inconsistent_ranks,  ///< On these, one thread's calls took longer than the run.
    suspended_ranks,     ///< Some stood still for long while others waited; rank `count` for longest.
    noted_by_job,        ///< The job has said it in `note`.
    no_calls,
  };

  Kind kind = Kind::no_calls;
  std::uint64_t count = 0;
  std::string note;

  /// Whether the figures would suggest causes that the job does not have.
  [[nodiscard]] bool misleads() const {
    return kind == Kind::inconsistent_ranks || kind == Kind::suspended_ranks;
  }
};

std::vector<BlindSpot> blind_spots_of(const JobSummary& summary);

}  // namespace taushim
