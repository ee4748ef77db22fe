#pragma once

#include <string>
#include <vector>

#include "core/base/output.hpp"
#include "core/summary/path_index.hpp"
#include "tools/analysis/waits/wait_states.hpp"

// Phrases that several reports share.
namespace taushim {

/// "rank 3" or "ranks 0-2", for sorted ranks. A long list is cut: "90 ranks (0,2,4,...)".
std::string name_ranks(const std::vector<int>& ranks);

/// "41%", or "0.4%" for a small share.
std::string readable_share(double share);

/// Seconds summed over ranks, in hours once there are many.
std::string readable_total(double seconds);

/// "1,234,567"
std::string readable_count(double count);

/// "8 opens of about 2 files, and 100 calls on names, such as stat and rename", without a part that is zero.
std::string opens_and_names(double opens, double files, double name_calls);

/// The value as seconds, bytes or a count, according to its unit.
std::string readable_value(Unit unit, double value);

std::string_view name_of(WaitKind kind);

/// "computing between a.c:3 and a.c:9" or "in MPI_Recv at a.c:3"; empty if it is not known.
std::string describe(const Activity& activity, const SiteIndex& index);

/// "computing before MPI_Send at a.c:3"
std::string describe(const CriticalStep& step, const SiteIndex& index);

/// "between a.c:3 and a.c:9"
std::string between(const std::optional<CallSite>& after, const CallSite& before);
/// "rank 3", or words for `kUnknownRank`.
std::string name_late_rank(int rank);
/// The path, or words for the entry that stands for all other files.
std::string_view name_of_file(std::string_view path);
/// The steps from `first` inwards, without those that have no name, and with the middle of a long path left
/// out. `outer_steps` come before that gap.
std::string brief_path(const CallPath& path, std::size_t first, std::size_t outer_steps = 4);

std::string capitalized(std::string text);

/// A line that says how many rows of a list were left out, if any were.
void write_more(Output& out, std::uint64_t all, std::size_t shown);

}  // namespace taushim
