#pragma once

#include "tools/analysis/status/ending.hpp"

// Tells the ways in which a job can end from one another.
namespace taushim::status {

/// Whether the ranks that have died lived until the end of their allocation.
bool is_out_of_time(const JobState& job);

/// For a job in which some rank has died.
Ending death_of(const JobState& job, const Diagnosis& diagnosis);

/// For a job whose ranks all reached the end of MPI_Finalize.
Ending finish_of(const JobState& job);

}  // namespace taushim::status
