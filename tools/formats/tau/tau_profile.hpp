#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/format/rank_data.hpp"
#include "core/format/tau/profile.hpp"
#include "core/summary/job_summary.hpp"
#include "tools/analysis/run/input_stream.hpp"

// Reading the profiles that TAU writes. Errors are FormatError, and the caller adds the file's name.
namespace taushim::tau {

/// One thread's rows, by name without blanks around it.
struct ThreadProfile {
  std::map<std::string, TimerRow> timers;
  std::map<std::string, EventTotals> events;
  Metadata metadata;
};

/// A rank's profiles, by thread number.
using RankProfile = std::map<std::uint32_t, ThreadProfile>;

/// A `profile.N.C.T` file.
ThreadProfile parse_text_profile(InputStream& in);

/// A `tauprofile.xml` file, by rank.
std::map<int, RankProfile> parse_merged_profile(InputStream& in);

/// A `snapshot.N.C.T` file, as of its last whole snapshot.
ThreadProfile parse_snapshots(InputStream& in);

/// ParaProf's `.ppk`.
bool is_packed_profile(InputStream& in);
std::map<int, RankProfile> parse_packed_profile(InputStream& in);

/// Converts a rank's profiles to our own data, with a tick for each nanosecond.
RankData rank_data_of(const RankProfile& profile, int rank, int world_size);

}  // namespace taushim::tau
