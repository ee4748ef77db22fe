#pragma once

#include <string>
#include <vector>

#include "tools/analysis/status/diagnosis.hpp"

namespace taushim::status {

/// `MPI_COMM_WORLD`, or a name that is the same on all members; empty if the communicator is unknown.
std::string communicator_name(std::uint64_t key);

/// Why the rank has no data, or why its data may be out of date; empty if neither is so.
std::string trouble_text(const RankState& rank);

std::string doubt_text(const Doubt& doubt);

/// "running", "finished" or "ended early".
std::string_view job_phase(const JobState& job);

/// A line for each thread, or with `fold`, for each set of threads in the same state. Safe for a terminal.
std::vector<std::string> state_lines(const std::vector<RankState>& ranks, const Collectives& collectives,
                                     bool fold);

/// Who is waited for, mismatches and deadlocks.
std::vector<std::string> finding_lines(const JobState& job, const Diagnosis& diagnosis);

/// The operation as a word, such as "writing".
std::string_view verb_of(format::FileOperation operation);

}  // namespace taushim::status
