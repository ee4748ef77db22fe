#include "tools/analysis/waits/replay.hpp"

#include <algorithm>
#include <map>

#include "tools/analysis/waits/hashing.hpp"

namespace taushim {

using trace::Event;
using trace::Nanoseconds;

namespace {

// MPI_Start does not say which collective it starts, but the buffers tell which way the data goes.
CallShape shape_by_buffers(const Event& event, int rank) {
  if (event.peer == trace::kNoRank) return CallShape::neighbors;
  const bool gathers = event.peer == rank ? event.received >= event.sent : event.received == 0;
  return gathers ? CallShape::all_to_one : CallShape::one_to_all;
}

std::pair<Awaited, WaitKind> dependency_in(CallShape shape, int root, int rank) {
  if (shape == CallShape::all_to_all) return {Awaited::everyone, WaitKind::all_to_all};
  if (shape == CallShape::prefix || shape == CallShape::neighbors)
    return {Awaited::those_before_its_end, WaitKind::all_to_all};
  // On an intercommunicator, the other ranks of the root's group take no part.
  if (root == trace::kNoRank) return {Awaited::nobody, WaitKind::all_to_all};
  if (shape == CallShape::all_to_one) {
    return root == rank ? std::pair(Awaited::everyone, WaitKind::early_reduce)
                        : std::pair(Awaited::root, WaitKind::late_receiver);
  }
  return root == rank ? std::pair(Awaited::those_before_its_end, WaitKind::late_receiver)
                      : std::pair(Awaited::root, WaitKind::late_broadcast);
}

}  // namespace

ReplayContext::ReplayContext(const trace::Trace& own, const Roster& all, Team& team)
    : share(own),
      roster(all),
      path(share.locations.size()),
      messages(share, roster, team, ledger),
      collectives(roster, team, ledger) {
  std::map<CallSite, std::uint32_t> ids;
  for (const CallSite& site : roster.sites()) ids.emplace(site, ids.size());
  for (const trace::Site& site : share.sites) {
    const CallKind kind = kind_of_call(site.name);
    sites.push_back(site.is_mpi
                        ? Site{ids.at({site.name, site.place}), kind.shape(),
                               kind.operation == CallOperation::probe && kind.mode == CallMode::blocks,
                               kind.operation == CallOperation::start_or_end, site.name == "MPI_Finalize",
                               site.name == "MPI_Comm_create_from_group", site.name == "MPI_Comm_disconnect"}
                        : Site());
  }
  for (const trace::Communicator& communicator : share.communicators) {
    Communicator& known = communicators.emplace_back(Communicator{hash_of(communicator.key)});
    for (const auto* group : {&communicator.first, &communicator.second}) {
      known.id = hash_of(known.id, group->size());
      for (const format::RankRun& run : *group)
        known.id = hash_of(known.id, run.first, run.stride, run.count);
      for (const int rank : trace::members_of(*group)) known.members += roster.has(rank) ? 1 : 0;
    }
  }
}

RankReplay::RankReplay(ReplayContext& context, std::uint32_t first, std::uint32_t count, Nanoseconds horizon)
    : context_(context), first_location_(first), horizon_(horizon), threads_(count), calls_(count) {
  rank_.number = context.share.locations[first].rank;
  const trace::Process& process = context.share.processes.at(rank_.number);
  init_end_ = process.init_end;
  own_work_ = process.starting_and_ending;
  rank_.has_gaps = process.has_gaps;
  rank_.threads = threads_;
  rank_.requests.on_abandoning = [this](const trace::Request& request) { abandon(request); };
  for (std::uint32_t thread = 0; thread < count; ++thread) {
    threads_[thread].rank = &rank_;
    threads_[thread].cursor = context.share.locations[first + thread].events->clone();
    if (advance(thread)) turns_.emplace(threads_[thread].head.at.time, thread);
  }
}

void RankReplay::run(Nanoseconds reached, std::size_t lead) {
  constexpr std::size_t kBatches = 4;
  std::erase_if(batch_ends_, [&](Nanoseconds end) { return end <= reached; });
  while (!turns_.empty() && batch_ends_.size() < kBatches) {
    run_events(std::max<std::size_t>(lead / kBatches, 1));
    batch_ends_.push_back(time());
    if (turns_.empty()) finish();
  }
}

void RankReplay::run_events(std::size_t count) {
  while (count != 0 && !turns_.empty()) {
    const std::uint32_t index = turns_.top().second;
    turns_.pop();
    trace::ThreadState& thread = threads_[index];
    const Turn rival = turns_.empty() ? Turn(UINT64_MAX, 0) : turns_.top();
    bool goes_on = true;
    do {
      replay(thread);
      goes_on = advance(index);
    } while (--count != 0 && goes_on && Turn(thread.head.at.time, index) < rival);
    if (goes_on) turns_.emplace(thread.head.at.time, index);
  }
}

bool RankReplay::advance(std::uint32_t thread) {
  trace::ThreadState& state = threads_[thread];
  const Nanoseconds before = state.head.at.time;
  state.has_head = state.cursor->next(state.head);
  if (!state.has_head) {
    if (std::string damage = state.cursor->damage(); !damage.empty()) warnings_.push_back(std::move(damage));
    state.cursor.reset();
    return false;
  }
  state.head.at.location = thread;
  state.head.at.time = std::clamp<Nanoseconds>(state.head.at.time, before, UINT64_MAX - 1);
  return state.head.at.time <= horizon_;
}

void RankReplay::replay(trace::ThreadState& thread) {
  using trace::Kind;
  Event& event = thread.head;
  trace::Moment& at = event.at;
  if (event.kind == Kind::enter) thread.calls.push_back({at.time, ++last_serial_});
  at.entered = at.site == 0 || thread.calls.empty() ? at.time : thread.calls.back().entered;
  switch (event.kind) {
    case Kind::enter: return enter(at);
    case Kind::leave:
      if (!thread.calls.empty()) thread.calls.pop_back();
      return leave(at);
    case Kind::polls: calls_[at.location].in_polls = event.busy; return;
    case Kind::send:
    case Kind::collective_begin:
    case Kind::receive_posted: return begin(event);
    case Kind::receive: return receive(thread);
    case Kind::completed:
    case Kind::cancelled:
      if (trace::Request* const request = trace::request_of(rank_, event)) end_request(*request, event);
      return;
    default: return;
  }
}

// Operations still open at the end of the events are closed, so that the other ranks' calls can be settled.
void RankReplay::finish() {
  rank_.requests.abandon_all();
  for (Calls& calls : calls_) {
    for (const Operation& operation : std::exchange(calls.operations, {})) end_operation(operation, {});
    context_.ledger.release(std::exchange(calls.blocked, kNoSlot));
  }
}

PathPoint RankReplay::point_of(std::uint32_t thread) const {
  return {rank_.number, first_location_ + thread, context_.path.steps_of(first_location_ + thread)};
}

Arrival RankReplay::arrival_at(const trace::Moment& at) const {
  return {point_of(at.location), at.entered, calls_[at.location].history};
}

Route RankReplay::route_of(const Event& event) const {
  const std::uint64_t communicator = context_.communicators[event.communicator].id;
  return event.kind == trace::Kind::send ? Route{rank_.number, event.peer, event.tag, communicator}
                                         : Route{event.peer, rank_.number, event.tag, communicator};
}

// Adds a reference to the current call's entry in the ledger. Returns `kNoSlot` if the call was not recorded.
Slot RankReplay::hold_call(const trace::Moment& at) {
  const std::uint32_t site = context_.sites[at.site].id;
  if (site == kNoSite) return kNoSlot;
  Calls& calls = calls_[at.location];
  if (calls.blocked == kNoSlot) {
    calls.blocked =
        context_.ledger.open({{rank_.number}, {site, at.entered, at.time}, std::exchange(calls.prelude, {})});
  }
  ++context_.ledger[calls.blocked].holders;
  return calls.blocked;
}

// The time since the thread's last call, without MPI_Init and taushim's own work.
Nanoseconds RankReplay::computing_before(const trace::Moment& at) {
  const Calls& calls = calls_[at.location];
  const Nanoseconds gap = at.time - std::clamp(init_end_, calls.last_left, at.time);
  if (!calls.may_have_opened_job && !context_.sites[at.site].may_close_job) return gap;
  const Nanoseconds own = std::min(gap, own_work_);
  own_work_ -= own;
  return gap - own;
}

void RankReplay::enter(const trace::Moment& at) {
  const ReplayContext::Site& site = context_.sites[at.site];
  Calls& calls = calls_[at.location];
  if (site.id == kNoSite || calls.depth++ != 0) return;
  const bool is_first = calls.last_site == kNoSite;
  calls.history.add({{calls.last_site, site.id}, is_first ? at.time : calls.last_left, at.time});
  if (!is_first) context_.path.extend(first_location_ + at.location, site.id, false, computing_before(at));
  if (calls.has_finalized) return;
  last_entry_.point = point_of(at.location);
  last_entry_.time = at.time;
  calls.has_finalized = site.finalizes;
}

void RankReplay::leave(const trace::Moment& at) {
  Calls& calls = calls_[at.location];
  for (const Operation& operation : calls.operations) end_operation(operation, at);
  calls.operations.clear();
  const ReplayContext::Site& site = context_.sites[at.site];
  if (site.id == kNoSite) return;
  const bool is_step = calls.depth == 1 && !site.starts_or_ends;
  if (is_step) context_.path.extend(first_location_ + at.location, site.id, true, at.time - at.entered);
  if (calls.depth == 1 && at.entered < init_end_) context_.path.begin_anew(first_location_ + at.location);
  if (calls.blocked != kNoSlot) {
    if (is_step) context_.ledger[calls.blocked].point = point_of(at.location);
    context_.ledger.release(std::exchange(calls.blocked, kNoSlot));
  }
  double share = 1;
  if (calls.in_polls || site.is_blocking_probe) {
    const std::optional<Nanoseconds> in_polls = std::exchange(calls.in_polls, {});
    const auto length = static_cast<double>(std::max<Nanoseconds>(at.time - at.entered, 1));
    if (in_polls) share = std::min(1.0, static_cast<double>(*in_polls) / length);
    const Stall stall{site.id, at.entered, at.time, share};
    // One polling loop becomes several runs when a pause or another call breaks it.
    if (in_polls && calls.prelude.site == site.id) {
      calls.prelude.extend(stall);
    } else {
      calls.prelude = stall;
    }
  }
  if (--calls.depth != 0) return;
  calls.history.add(
      {share < 0.5 ? Activity{site.id, site.id} : Activity{kNoSite, site.id, true}, at.entered, at.time});
  calls.last_site = site.id;
  calls.may_have_opened_job = site.may_open_job;
  calls.last_left = at.time;
}

// Begins a send, a receive or a collective. A nonblocking one keeps its slot in the event's `message`.
void RankReplay::begin(Event& event) {
  const bool posts = event.kind == trace::Kind::receive_posted;
  Slot slot = kNoSlot;
  if (posts) {
    if (event.request == 0) return;
    slot = context_.posted.add(arrival_at(event.at));
  } else if (event.kind == trace::Kind::collective_begin) {
    slot = begin_collective(event);
  } else if (context_.roster.has(event.peer)) {
    slot = context_.messages.begin_send(route_of(event), rank_.has_gaps, arrival_at(event.at));
  }
  if (event.request != 0) {
    event.message = slot;
    rank_.requests.begin(event, ++last_serial_, threads_.size());
  } else if (event.at.site == 0) {
    end_operation({event.kind, slot}, event.at);
  } else {
    calls_[event.at.location].operations.push_back({event.kind, slot});
  }
}

Slot RankReplay::begin_collective(const Event& event) {
  const ReplayContext::Communicator& communicator = context_.communicators[event.communicator];
  if (communicator.members < 2) return kNoSlot;
  CallShape shape = context_.sites[event.at.site].shape;
  if (shape > CallShape::neighbors) shape = shape_by_buffers(event, rank_.number);
  const auto [awaited, kind] = dependency_in(shape, event.peer, rank_.number);
  return context_.joined.add({.communicator = communicator.id,
                              .instance = rank_.collectives[event.communicator]++,
                              .members = communicator.members,
                              .is_root = event.peer == rank_.number,
                              .awaited = awaited,
                              .kind = kind,
                              .arrival = arrival_at(event.at)});
}

// `at` has no site if the end is not in the trace.
void RankReplay::end_operation(Operation operation, const trace::Moment& at) {
  if (operation.slot == kNoSlot) return;
  const Slot call = hold_call(at);
  if (operation.kind == trace::Kind::send) return context_.messages.end_send(operation.slot, call);
  MemberNote member = context_.joined.take(operation.slot);
  member.call = call;
  member.end = at.time;
  if (call == kNoSlot) member.awaited = Awaited::nobody;
  if (member.awaited == Awaited::nobody) context_.ledger.release(call);
  context_.collectives.join(std::move(member));
}

void RankReplay::receive(trace::ThreadState& thread) {
  const Event& event = thread.head;
  trace::Request* const request = trace::request_of(rank_, event);
  const auto slot = static_cast<Slot>(trace::number_receive(thread, request, [&] {
    return context_.roster.has(event.peer) ? context_.messages.begin_receive(route_of(event), event.at.time)
                                           : kNoSlot;
  }));
  const Slot call = hold_call(event.at);
  if (slot == kNoSlot) {
    context_.ledger.release(call);
  } else if (request != nullptr && request->posted) {
    const auto posted = static_cast<Slot>(std::exchange(request->posted->message, kNoSlot));
    context_.messages.end_receive(slot, call, context_.posted.take(posted), arrival_at(event.at));
  } else {
    context_.messages.end_receive(slot, call, arrival_at(event.at), {});
  }
  if (request == nullptr) return;
  if (slot != kNoSlot) request->message = kNoSlot;
  end_request(*request, event);
}

void RankReplay::end_request(trace::Request& request, const Event& event) {
  if (request.started) {
    const Event& started = *request.started;
    const auto slot = static_cast<Slot>(std::exchange(request.started->message, kNoSlot));
    if (event.kind != trace::Kind::cancelled) {
      end_operation({started.kind, slot}, event.at);
    } else if (started.kind == trace::Kind::send && slot != kNoSlot) {
      context_.messages.cancel_send(slot, route_of(started), started.at.entered, event.at.time);
    } else {
      end_operation({started.kind, slot}, {});
    }
  }
  abandon(request);
  rank_.requests.end(request);
}

// Gives back whatever slots the request still has.
void RankReplay::abandon(const trace::Request& request) {
  if (request.started)
    end_operation({request.started->kind, static_cast<Slot>(request.started->message)}, {});
  if (request.posted && request.posted->message != kNoSlot)
    context_.posted.take(static_cast<Slot>(request.posted->message));
  if (request.message != kNoSlot)
    context_.messages.end_receive(static_cast<Slot>(request.message), kNoSlot, {}, {});
}

}  // namespace taushim
