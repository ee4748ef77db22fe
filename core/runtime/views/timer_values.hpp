#pragma once

#include <optional>
#include <string_view>

#include "core/format/rank_data.hpp"

// What a view reads from a rank's data.
namespace taushim::views {

struct TimerValues {
  double exclusive_microseconds = 0;
  double inclusive_microseconds = 0;
  std::uint64_t calls = 0;
  std::uint64_t child_calls = 0;
};

/// Strips the blanks and the `()` that TAU's spelling and Fortran's strings add.
std::string_view bare_name(std::string_view timer);

/// A timer's values on one thread, or summed over all. MPI's names match in any letter case.
TimerValues values_of(const RankData& rank, std::string_view timer, std::optional<std::uint32_t> thread = {});

/// The exclusive microseconds of a timer, or of `mpi` or `compute`, as they stood `seconds_ago`. Right if no
/// timer has started or stopped since.
double earlier_value_of(const RankData& rank, std::string_view view, double seconds_ago);

}  // namespace taushim::views
