#include "tools/analysis/status/rank_state.hpp"

#include <algorithm>
#include <array>

namespace taushim::status {
namespace {

bool may_have_open_receive(const SiteData& site) {
  const CallKind kind = kind_of_call(site.timer);
  if (kind.operation != CallOperation::receive && kind.operation != CallOperation::exchange) return false;
  // A site that a select file excludes counts no calls, so any of its receives may be open.
  return kind.mode == CallMode::prepares ||
         (kind.mode == CallMode::starts &&
          (site.calls == 0 || site.calls != site.bytes(format::Channel::message_received).count));
}

// See `format::WaitTarget`. The root of a gather or a scatter states its size in the other argument.
Arguments arguments_of(const format::WaitTarget& target, CallOperation operation, int own_rank) {
  using enum CallOperation;
  const bool is_root = target.peer - std::int64_t{1} == own_rank;
  const bool is_received = operation == allgather || operation == alltoall ||
                           (operation == gather && is_root) || (operation == scatter && !is_root);
  const std::uint32_t bytes = is_received ? target.number : static_cast<std::uint32_t>(target.tag);
  return {target.peer > 0 ? std::optional(target.peer - 1) : std::nullopt,
          bytes != 0 ? std::optional(bytes - 1) : std::nullopt};
}

// Windows and files count as communicators here, since their members wait for each other in the same way.
format::Communicator as_communicator(const format::SharedObject& object) {
  return {.key = object.key,
          .handle = object.handle,
          .collectives = object.collectives,
          .rank = object.rank,
          .size = object.size};
}

std::optional<format::Communicator> communicator_with(const RankData& data, std::uint64_t handle) {
  for (const auto& [id, communicator] : data.communicators) {
    if (handle != 0 && communicator.facts.handle == handle) return communicator.facts;
  }
  for (const format::SharedObject& object : data.shared_objects) {
    if (handle != 0 && object.handle == handle) return as_communicator(object);
  }
  return std::nullopt;
}

// `direct_call` is the operation of the call, unless that only waits for a request.
Wait wait_for(const RankData& data, const format::WaitTarget& target,
              std::optional<CallOperation> direct_call) {
  const bool is_direct = direct_call.has_value();
  Wait wait{.what = target.what <= Wait::What::other ? target.what : Wait::What::other,
            .is_direct = is_direct};
  if (wait.is_message()) std::tie(wait.peer, wait.tag) = std::pair(target.peer, target.tag);
  const std::optional<format::Communicator> found = communicator_with(data, target.communicator);
  if (!found) return wait;
  const format::Communicator& facts = *found;
  const bool is_inter = facts.remote_size > 0;
  wait.group = {facts.key, is_inter ? facts.side ^ 1 : facts.side};
  wait.group_size = is_inter ? facts.remote_size : facts.size;
  if (__builtin_add_overflow(facts.size, facts.remote_size, &wait.members)) wait.members = 0;
  if (wait.what == Wait::What::collective) {
    const auto later = static_cast<std::uint32_t>(facts.collectives) - target.number;
    // A persistent collective has no number.
    wait.number = is_direct ? facts.collectives + 1 : target.number == 0 ? 0 : facts.collectives - later;
    if (direct_call && !is_inter) wait.arguments = arguments_of(target, *direct_call, facts.rank);
  } else if (!is_inter && wait.peer == facts.rank) {
    wait.world_peer = data.rank;
  } else if (facts.key == format::kWorldKey && wait.peer >= 0 && wait.peer < data.world_size) {
    wait.world_peer = wait.peer;
  }
  return wait;
}

// Nonblocking collectives are counted too, and leave no record of their order. So with any, we cannot tell
// which number the last blocking one had.
std::optional<EndedCall> last_collective_of(const RankData& data) {
  const auto starts_collective = [](const auto& entry) {
    const CallKind kind = kind_of_call(entry.second.timer);
    return (kind.is_collective() && kind.mode == CallMode::starts) || kind.name.starts_with("MPI_Comm_idup");
  };
  if (data.threads.empty() || std::ranges::any_of(data.sites, starts_collective) ||
      std::ranges::count_if(data.threads, [](const ThreadData& each) { return each.waiting.site != 0; }) != 1)
    return std::nullopt;
  const auto site = data.sites.find(data.threads[0].waiting.site);
  if (site == data.sites.end() || site->second.open_since != 0) return std::nullopt;
  EndedCall call = ended_call(data, site->first);
  if (!call.wait || call.wait->what != Wait::What::collective) return std::nullopt;
  --call.wait->number;
  return call;
}

}  // namespace

void CallState::name_place(SymbolTable& symbols, const FindNames& find_names) {
  if (!address) return;
  if (find_names && !symbols.contains(*address)) symbols.merge(find_names({*address}));
  symbols.try_emplace(*address);
  place = place_of(*address, symbols);
}

const ThreadState* RankState::foremost_thread() const {
  const auto in_mpi = std::ranges::find_if(
      threads, [](const ThreadState& thread) { return thread.activity != Activity::computing; });
  return in_mpi != threads.end() ? &*in_mpi : threads.empty() ? nullptr : threads.data();
}

std::pair<std::uint32_t, double> RankState::parked_threads() const {
  std::pair<std::uint32_t, double> parked;
  const auto add = [&](const StackState& stack) {
    if (stack.is(format::Stack::parked))
      parked = {parked.first + stack.threads, std::max(parked.second, stack.since)};
  };
  for (const ThreadState& thread : threads) {
    if (thread.stack && thread.activity == Activity::computing) add(*thread.stack);
  }
  std::ranges::for_each(other_threads, add);
  return parked;
}

EndedCall ended_call(const RankData& data, std::uint32_t site) {
  const SiteData& ended = data.sites.at(site);
  EndedCall call{{ended.timer}, data.rank, epoch_seconds(data, ended.last_left)};
  if (!ended.frames.empty()) call.address = ended.frames.front();
  const WaitingData& waiting = data.threads.at(ended.thread).waiting;
  if (const CallOperation operation = kind_of_call(ended.timer).operation;
      waiting.site == site && !waiting.targets.empty() && operation != CallOperation::request)
    call.wait = wait_for(data, waiting.targets.front(), operation);
  return call;
}

ThreadState state_of(const RankData& data, const ThreadActivity& activity) {
  ThreadState state{activity};
  if (data.file_call && data.file_call->thread == activity.thread &&
      activity.activity == Activity::computing) {
    // The record of a file call is renewed about once a second, so it is stale if an MPI call came later.
    const Ticks last_call = activity.site == 0 ? 0 : data.sites.at(activity.site).last_left;
    const double seconds =
        data.time.seconds(data.last_known - std::min(data.last_known, data.file_call->since));
    if (last_call <= data.file_call->since || activity.seconds > 1) {
      state.file_call = data.file_call;
      state.file_seconds = std::min(seconds, activity.seconds);
    }
  }
  if (activity.activity == Activity::finalizing) state.function = "MPI_Finalize";
  if (activity.timer_site != 0) state.timer = data.sites.at(activity.timer_site).timer;
  if (activity.site == 0) return state;
  const SiteData& site = data.sites.at(activity.site);
  state.function = site.timer;
  if (!site.frames.empty()) state.address = site.frames.front();
  if (activity.activity != Activity::in_call && activity.activity != Activity::polling) return state;
  const WaitingData& waiting = data.threads.at(activity.thread).waiting;
  if (waiting.site != activity.site) return state;
  const CallOperation operation = kind_of_call(site.timer).operation;
  const bool is_direct = activity.activity == Activity::in_call && operation != CallOperation::request;
  state.unlisted_waits = waiting.count - static_cast<std::uint32_t>(waiting.targets.size());
  for (const format::WaitTarget& target : waiting.targets) {
    const Wait wait = wait_for(data, target, is_direct ? std::optional(operation) : std::nullopt);
    if (!wait.is_message() || target.peer != format::WaitTarget::kNobody) state.waits.push_back(wait);
  }
  return state;
}

RankState state_of(const RankData& data, Ticks now, const RankState* earlier) {
  const std::string_view level = data.metadata_value("MPI Thread Level");
  RankState rank{.rank = data.rank,
                 .lacks_later_records = data.outgrew_file,
                 .host = std::string(data.metadata_value("Hostname")),
                 .process = data.process,
                 .known_until = epoch_seconds(data, now),
                 .is_concurrent = level.empty() || level == "MPI_THREAD_MULTIPLE",
                 .dropped_records = data.dropped != 0 || data.outgrew_file};
  for (const auto& [id, communicator] : data.communicators) {
    if (communicator.facts.key != 0) rank.communicators.push_back(communicator.facts);
  }
  for (const format::SharedObject& object : data.shared_objects)
    rank.communicators.push_back(as_communicator(object));
  rank.last_collective = last_collective_of(data);
  rank.may_have_posted = !data.finalized && std::any_of(data.sites.begin(), data.sites.end(), [](auto& site) {
    return may_have_open_receive(site.second);
  });
  std::vector<ThreadActivity> before;
  if (earlier != nullptr) before.assign(earlier->threads.begin(), earlier->threads.end());
  for (const ThreadActivity& activity : activities_of(data, now, before))
    rank.threads.push_back(state_of(data, activity));
  return rank;
}

}  // namespace taushim::status
