#pragma once

#include <optional>

#include "core/summary/job_summary.hpp"
#include "tools/analysis/survey/metadata_view.hpp"

namespace taushim {

/// The amount in a metadata value, if it has one.
std::optional<double> positive_number(std::string_view text);

/// What the job was given, as far as the batch system or else the hosts' control groups tell.
struct Allocation {
  std::optional<double> cpus;
  std::optional<double> memory_bytes;
  std::optional<double> gpus;
  std::optional<double> seconds;
  std::optional<std::string> account;

  static Allocation of(const MetadataView& metadata);
};

/// As `Allocation::cpus`, but from the first rank's metadata alone, which is all that a job's own summary
/// has.
std::optional<double> allocated_cpus(const JobSummary& job);
double threads_per_core(const JobSummary& job);

}  // namespace taushim
