#include "tools/analysis/waits/trace_analysis.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <tuple>

#include "tools/analysis/waits/replay.hpp"

namespace taushim {
namespace {

std::deque<RankReplay> replays_of(ReplayContext& context, trace::Nanoseconds horizon) {
  const std::vector<trace::Location>& locations = context.share.locations;
  std::deque<RankReplay> replays;
  for (std::uint32_t first = 0, end = 0; first < locations.size(); first = end) {
    while (end < locations.size() && locations[end].rank == locations[first].rank) ++end;
    replays.emplace_back(context, first, end - first, horizon);
  }
  return replays;
}

// The critical path ends where the last thread entered MPI_Finalize.
PathPoint end_of_run(const std::deque<RankReplay>& replays, Team& team) {
  Arrival last;
  const auto consider = [&](const Arrival& entry) {
    if (entry.order() > last.order()) last = entry;
  };
  for (const RankReplay& replay : replays) consider(replay.last_entry());
  for (const std::string& bytes : team.gather(encode_value(last))) consider(decode_value<Arrival>(bytes));
  return decode_value<PathPoint>(team.broadcast(encode_value(last.point)));
}

TraceAnalysis analyze_share(const trace::Trace& share, trace::Nanoseconds horizon, const Roster& roster,
                            Team& team, std::size_t lead) {
  ReplayContext context(share, roster, team);
  std::deque<RankReplay> replays = replays_of(context, horizon);
  for (trace::Nanoseconds reached = 0; reached != UINT64_MAX;) {
    trace::Nanoseconds slowest = UINT64_MAX;
    for (RankReplay& replay : replays) {
      replay.run(reached, lead);
      slowest = std::min(slowest, replay.time());
    }
    reached = team.least(slowest);
    context.messages.advance(reached);
    context.collectives.advance(reached);
  }
  context.messages.finish();
  context.collectives.finish();

  TraceAnalysis own{.waits = context.ledger.waits(),
                    .critical_path = context.path.follow(end_of_run(replays, team), roster, team)};
  for (const RankReplay& replay : replays)
    own.warnings.insert(own.warnings.end(), replay.warnings().begin(), replay.warnings().end());
  const std::string& failure = context.path.failure();
  if (team.least(failure.empty() ? UINT64_MAX : team.number()) == static_cast<std::uint64_t>(team.number()))
    own.warnings.push_back("there is no critical path: " + failure);
  return own;
}

}  // namespace

TraceExtent extent_of(const trace::Trace& share, Team& team) {
  TraceExtent extent;
  for (const trace::Location& location : share.locations) {
    if (!location.truncated) continue;
    trace::Nanoseconds last = location.start;
    trace::Event event;
    for (const auto cursor = location.events->clone(); last < extent.horizon && cursor->next(event);)
      last = event.at.time;
    extent.horizon = std::min(extent.horizon, last);
  }
  extent.horizon = team.least(extent.horizon);
  for (const trace::Location& location : share.locations) {
    const trace::Nanoseconds begin = std::max(location.start, share.processes.at(location.rank).init_end);
    if (!location.truncated || location.end <= begin) continue;
    extent.coverage = std::min(extent.coverage, static_cast<double>(std::max(extent.horizon, begin) - begin) /
                                                    static_cast<double>(location.end - begin));
  }
  // `least` takes integers, and non-negative doubles sort as their bit patterns do.
  extent.coverage = std::bit_cast<double>(team.least(std::bit_cast<std::uint64_t>(extent.coverage)));
  return extent;
}

TraceAnalysis analyze_trace(const trace::Trace& share, trace::Nanoseconds horizon, Team& team,
                            std::size_t lead) {
  const Roster roster(share, team);
  if (roster.ranks().empty()) return {};
  // Every round costs a team several collectives, so its rounds are long. A single process has short rounds,
  // so that its unmatched messages fit in the CPU's cache.
  const std::size_t in_flight = team.size() == 1 ? 1 << 11 : 1 << 15;
  if (lead == 0) lead = std::clamp<std::size_t>(in_flight / roster.ranks().size(), 128, 2048);
  TraceAnalysis all{.sites = roster.sites()};
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  for (std::string& bytes : team.gather(encode_value(analyze_share(share, horizon, roster, team, lead)))) {
    const auto part = decode_value<TraceAnalysis>(std::exchange(bytes, {}));
    append(all.waits, part.waits);
    append(all.critical_path, part.critical_path);
    append(all.warnings, part.warnings);
  }
  all.sort();
  return all;
}

void TraceAnalysis::sort() {
  std::ranges::sort(waits, {}, [](const Wait& wait) {
    return std::tie(wait.rank, wait.site, wait.kind, wait.late_rank, wait.cause);
  });
  std::ranges::sort(critical_path, {}, [](const CriticalStep& step) {
    return std::tuple(-step.seconds, step.rank, step.site, step.in_mpi);
  });
}

}  // namespace taushim
