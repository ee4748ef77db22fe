#include "tools/analysis/survey/blind_spots.hpp"

namespace taushim {

std::vector<BlindSpot> blind_spots_of(const JobSummary& summary) {
  using Kind = BlindSpot::Kind;
  std::vector<BlindSpot> spots;
  const auto add_counted = [&](Kind kind, auto count) {
    if (count != 0) spots.push_back({kind, static_cast<std::uint64_t>(count)});
  };
  add_counted(Kind::dropped_records, summary.dropped());
  add_counted(Kind::outgrown_files, summary.outgrown_files);
  add_counted(Kind::inconsistent_ranks, summary.inconsistent_ranks);
  // Ranks that a batch system suspends together do not wait for one another.
  constexpr double kLeastUnevenPause = 0.05, kPauseError = 1;
  const Spread pause = summary.spread_of(metrics::kSuspendedSeconds);
  const double least = pause.least_of(summary.ranks);
  if (pause.most - least > std::max(kLeastUnevenPause * summary.measured().most, least > 0 ? kPauseError : 0))
    spots.push_back({Kind::suspended_ranks, static_cast<std::uint64_t>(pause.rank_with_most)});
  for (const auto& [sentence, kind] : summary.notes) {
    if (kind == NoteKind::hides_calls) spots.push_back({Kind::noted_by_job, 1, sentence});
  }
  if (summary.calls.empty() && spots.empty()) spots.push_back({Kind::no_calls});
  return spots;
}

}  // namespace taushim
