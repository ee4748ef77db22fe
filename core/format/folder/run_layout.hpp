#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string_view>

#include "core/base/files.hpp"

/// The names inside a run's folder, for those who write it and those who read it.
namespace taushim::layout {

constexpr std::string_view kRunPrefix = "taushim-";
constexpr std::string_view kRankPrefix = "rank-";
constexpr std::string_view kJointPrefix = "ranks-";
constexpr std::string_view kNodePrefix = "node-";
constexpr std::string_view kRankSuffix = ".dat";

inline Path data_folder(const Path& run) { return run / "data"; }
inline Path views_file(const Path& run) { return run / "views.jsonl"; }
inline Path summary_file(const Path& run) { return run / "summary.txt"; }

/// Says whose the folder is; see `LaunchFile`.
inline Path launch_file(const Path& run) { return data_folder(run) / "launch"; }

/// See `RollCall`.
inline Path roll_folder(const Path& run, std::uint64_t run_id) {
  return data_folder(run) / fmt::format("roll-{:016x}", run_id);
}

/// What `taushim-analyze` found in the trace.
inline Path analysis_file(const Path& run) { return data_folder(run) / "analysis"; }

/// See `AbortFlag`.
inline Path abort_file(const Path& run) { return data_folder(run) / "messages-failed"; }

inline Path rank_file(const Path& run, int rank) {
  return data_folder(run) / fmt::format("{}{}{}", kRankPrefix, rank, kRankSuffix);
}

/// The sealed data of the ranks from 1 up, one after another, in a run that keeps no file for each rank.
inline Path joint_rank_file(const Path& run) { return data_folder(run) / "ranks.dat"; }

/// The same in a job on several nodes, which has a file for each range of ranks.
inline Path joint_rank_file(const Path& run, int first, int last) {
  return data_folder(run) / fmt::format("{}{}-{}{}", kJointPrefix, first, last, kRankSuffix);
}

/// The live data of ranks that share a node, one after another in any order.
inline Path node_file(const Path& run, std::uint64_t group) {
  return data_folder(run) / fmt::format("{}{:016x}{}", kNodePrefix, group, kRankSuffix);
}

inline Path journal_file(const Path& run, int rank, std::uint32_t thread) {
  return data_folder(run) / fmt::format("{}{}.thread-{}.journal", kRankPrefix, rank, thread);
}

/// The records of communicators that a traced rank has freed, one after another.
inline Path communicators_file(const Path& run, int rank) {
  return data_folder(run) / fmt::format("{}{}.communicators", kRankPrefix, rank);
}

}  // namespace taushim::layout
