#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string_view>

#include "core/base/files.hpp"

/// The names of the files in a run's folder, shared by the recorder and the tools.
namespace taushim::layout {

constexpr std::string_view kRunPrefix = "taushim-";
constexpr std::string_view kNodePrefix = "node-";
constexpr std::string_view kDataSuffix = ".dat";

inline Path data_folder(const Path& run) { return run / "data"; }
inline Path views_file(const Path& run) { return run / "views.jsonl"; }
inline Path summary_file(const Path& run) { return run / "summary.txt"; }

/// Identifies the launch that owns the folder; see `LaunchFile`.
inline Path launch_file(const Path& run) { return data_folder(run) / "launch"; }

/// How the command of `taushim run` failed; see `CommandEnd`.
constexpr std::string_view kCommandName = "command.json";
inline Path command_file(const Path& run) { return data_folder(run) / kCommandName; }

/// The run's row in `taushim runs`; see `RunRecord`. It has the second name once the rest has been pruned.
constexpr std::string_view kRecordName = "row.json";
constexpr std::string_view kPrunedName = "pruned.json";
inline Path record_file(const Path& run) { return data_folder(run) / kRecordName; }
inline Path pruned_file(const Path& run) { return data_folder(run) / kPrunedName; }

/// See `RollCall`.
inline Path roll_folder(const Path& run, std::uint64_t run_id) {
  return data_folder(run) / fmt::format("roll-{:016x}", run_id);
}

/// What `taushim-analyze` found in the trace.
inline Path analysis_file(const Path& run) { return data_folder(run) / "analysis"; }

/// See `AbortFlag`.
inline Path abort_file(const Path& run) { return data_folder(run) / "messages-failed"; }

/// The live data of a node's ranks; see `NodeSlot`.
inline Path node_file(const Path& run, std::uint64_t id) {
  return data_folder(run) / fmt::format("{}{:016x}{}", kNodePrefix, id, kDataSuffix);
}

/// The final data of consecutive ranks, end to end.
inline Path final_file(const Path& run, int first, int last) {
  return data_folder(run) / fmt::format("ranks-{}-{}{}", first, last, kDataSuffix);
}

/// What the processes of a host did after MPI_Finalize; see `ExitEntry`.
constexpr std::string_view kExitsPrefix = "exits-";
inline Path exits_file(const Path& run, std::string_view host_digest) {
  return data_folder(run) / fmt::format("{}{}", kExitsPrefix, host_digest);
}

inline Path journal_file(const Path& run, int rank, std::uint32_t thread) {
  return data_folder(run) / fmt::format("rank-{}.thread-{}.journal", rank, thread);
}

/// The records of communicators that a traced rank has freed, one after another.
inline Path communicators_file(const Path& run, int rank) {
  return data_folder(run) / fmt::format("rank-{}.communicators", rank);
}

}  // namespace taushim::layout
