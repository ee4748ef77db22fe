#include "tools/analysis/status/ending.hpp"

#include <algorithm>
#include <cmath>

#include "tools/analysis/status/deaths.hpp"

namespace taushim::status {
namespace {

using Kind = Ending::Kind;
using Sign = Ending::Sign;
using format::Departure;

std::optional<Ending> deadlock_of(const JobState& job, const Diagnosis& diagnosis) {
  const auto cycle = std::ranges::find_if(diagnosis.cycles, [](const Cycle& each) { return !each.doubt; });
  if (cycle == diagnosis.cycles.end()) return std::nullopt;
  const auto leaver =
      std::ranges::find_if(cycle->ranks, [&](int rank) { return job.rank(rank).is_finalizing(); });
  const bool has_mismatch =
      !diagnosis.unmatched.empty() || std::ranges::any_of(diagnosis.collectives, [](const auto& entry) {
        return entry.second.mismatch() != Mismatch::none;
      });
  Ending ending{.kind = Kind::deadlock};
  if (leaver != cycle->ranks.end() && !has_mismatch) {
    std::tie(ending.kind, ending.sign) = std::pair(Kind::left_early, Sign::finalize);
    const RankState& rank = job.rank(*leaver);
    if (rank.departure && rank.departure->how == Departure::exit) ending.code = rank.departure->code;
    ending.locate(rank);
  } else {
    const auto waiter =
        std::ranges::find_if(cycle->ranks, [&](int rank) { return !job.rank(rank).is_finalizing(); });
    ending.locate(job.rank(waiter != cycle->ranks.end() ? *waiter : cycle->ranks.front()));
  }
  return ending;
}

std::optional<Ending> hang_of(const JobState& job, const Diagnosis& diagnosis) {
  constexpr double kStoppedSeconds = 5;
  if (std::optional<Ending> deadlock = deadlock_of(job, diagnosis)) return deadlock;
  const auto stuck = [&](Sign sign, int rank) {
    Ending ending{.kind = Kind::stuck, .sign = sign};
    ending.locate(job.rank(rank));
    return ending;
  };
  if (!diagnosis.locked.empty()) return stuck(Sign::locked, diagnosis.locked.front());
  if (!diagnosis.polling_in_vain.empty()) return stuck(Sign::polling, diagnosis.polling_in_vain.front());
  // A batch system suspends all ranks at once, and will let them go on.
  if (std::ranges::count(job.ranks, Presence::running, &RankState::presence) == 0) return std::nullopt;
  for (const int rank : diagnosis.waited_for) {
    if (job.rank(rank).presence == Presence::stopped && job.rank(rank).silence >= kStoppedSeconds)
      return stuck(Sign::stopped, rank);
  }
  return std::nullopt;
}

// In a job that runs or was killed, a wait is part of its usual course unless it is far longer than any
// before.
void measure_stall(Ending& ending, const JobState& job, const Diagnosis& diagnosis) {
  double began = HUGE_VAL, advanced = 0, known = 0, longest_call = 0;
  for (const RankState& rank : job.ranks) {
    if (rank.presence == Presence::unknown) continue;
    began = std::min(began, rank.began);
    known = std::max(known, rank.known_until);
    longest_call = std::max(longest_call, rank.longest_call);
    for (const ThreadState& thread : rank.threads) advanced = std::max(advanced, thread.since);
  }
  const bool may_be_usual = ending.kind == Kind::running || ending.kind == Kind::time_limit ||
                            (ending.kind == Kind::killed && (!ending.rank || ending.is_rank_inferred));
  const bool is_waiting = !diagnosis.waited_for.empty() || !diagnosis.cycles.empty() ||
                          diagnosis.has_young_cycle || std::ranges::all_of(job.ranks, &RankState::is_in_mpi);
  if (known <= advanced || (may_be_usual && (!is_waiting || known - advanced <= 2 * longest_call))) return;
  // A rank that dies while the others compute has stalled nothing.
  if (!is_waiting && ending.kind != Kind::stuck) return;
  ending.stalled_seconds = known - advanced;
  ending.advanced_until = std::max(0.0, advanced - began);
}

Ending ending_of(const JobState& job, const Diagnosis& diagnosis) {
  const bool has_deaths = std::ranges::any_of(job.ranks, &RankState::has_died);
  std::optional<Ending> ending = hang_of(job, diagnosis);
  if (!ending && !has_deaths && !job.is_live()) return finish_of(job);
  if (ending && !job.is_live()) ending->ended_by = is_out_of_time(job) ? Kind::time_limit : Kind::killed;
  if (!ending) ending = has_deaths ? death_of(job, diagnosis) : Ending();
  measure_stall(*ending, job, diagnosis);
  return *ending;
}

}  // namespace

void Ending::locate(const RankState& state) {
  rank = state.rank;
  const ThreadState* const thread = state.foremost_thread();
  if (state.is_in_mpi()) std::tie(call, place) = std::tie(thread->function, thread->place);
  if (state.departure && state.departure->stack && !state.departure->stack->last->empty() &&
      !state.is_finalizing()) {
    const StackState& stack = *state.departure->stack;
    path = *stack.last;
    is_place_exact = true;
    is_from_handler = stack.is(format::Stack::in_handler) && state.departure->how != Departure::signal;
    if (!stack.is(format::Stack::in_mpi)) call.clear();
  } else if (thread != nullptr && thread->stack) {
    path = *thread->stack->last;
  }
  if (!call.empty() || path.empty()) return;
  const std::size_t step = step_to_name(path);
  place = path[step].place;
  // What follows is libc on its way out.
  if (state.departure && state.departure->how == Departure::exit && !is_from_handler) path.resize(step + 1);
}

JobStatus::JobStatus(JobState state)
    : job(std::move(state)), diagnosis(diagnose(job)), ending(ending_of(job, diagnosis)) {}

}  // namespace taushim::status
