#pragma once

#include <string>
#include <vector>

#include "tools/analysis/status/ending.hpp"

namespace taushim::status {

/// `MPI_COMM_WORLD`, or a name that is the same on all members; empty if the communicator is unknown.
std::string communicator_name(std::uint64_t key);

/// Why the rank has no data, or why its data may be out of date; empty if neither is so.
std::string trouble_text(const RankState& rank);

/// "running", "finished" or "ended early".
std::string_view job_phase(const JobState& job);

/// How a line with a stack begins.
constexpr std::string_view kStackLabel = "    stack: ";

/// A line for each thread, or with `fold`, for each set of threads in the same state. Safe for a terminal.
std::vector<std::string> state_lines(const std::vector<RankState>& ranks, const Collectives& collectives,
                                     bool fold);

/// `MPI_Recv at solver.c:88`
std::string call_text(const CallState& call);

/// "rank 3" or "ranks 0-2", for sorted ranks.
std::string rank_list(const std::vector<int>& ranks);

/// Seconds as a number, with a decimal only if they are few.
std::string rounded_seconds(double seconds);

/// How a thread waits outside MPI, such as "asleep on a lock"; empty if it computes.
std::string wait_text(const StackState& stack);

/// The operation as a word, such as "writing".
std::string_view verb_of(format::FileOperation operation);

}  // namespace taushim::status
