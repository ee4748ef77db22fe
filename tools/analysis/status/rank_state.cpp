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

Wait wait_for(const RankData& data, const format::WaitTarget& target, bool is_direct) {
  Wait wait{.what = target.what <= Wait::What::other ? target.what : Wait::What::other,
            .is_direct = is_direct};
  if (wait.is_message()) std::tie(wait.peer, wait.tag) = std::pair(target.peer, target.tag);
  const auto found = std::find_if(data.communicators.begin(), data.communicators.end(), [&](auto& each) {
    return each.second.facts.handle != 0 && each.second.facts.handle == target.communicator;
  });
  if (found == data.communicators.end()) return wait;
  const format::Communicator& facts = found->second.facts;
  const bool is_inter = facts.remote_size > 0;
  wait.group = {facts.key, is_inter ? facts.side ^ 1 : facts.side};
  wait.group_size = is_inter ? facts.remote_size : facts.size;
  if (__builtin_add_overflow(facts.size, facts.remote_size, &wait.members)) wait.members = 0;
  if (wait.what == Wait::What::collective) {
    const auto later = static_cast<std::uint32_t>(facts.collectives) - target.number;
    // A persistent collective has no number.
    wait.number = is_direct ? facts.collectives + 1 : target.number == 0 ? 0 : facts.collectives - later;
  } else if (!is_inter && wait.peer == facts.rank) {
    wait.world_peer = data.rank;
  } else if (facts.key == format::kWorldKey && wait.peer >= 0 && wait.peer < data.world_size) {
    wait.world_peer = wait.peer;
  }
  return wait;
}

}  // namespace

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
  const bool is_direct =
      activity.activity == Activity::in_call && kind_of_call(site.timer).operation != CallOperation::request;
  state.unlisted_waits = waiting.count - static_cast<std::uint32_t>(waiting.targets.size());
  for (const format::WaitTarget& target : waiting.targets) {
    const Wait wait = wait_for(data, target, is_direct);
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
                 .known_until = static_cast<double>(data.time.epoch_ns(now)) / 1e9,
                 .is_concurrent = level.empty() || level == "MPI_THREAD_MULTIPLE",
                 .dropped_records = data.dropped != 0 || data.outgrew_file};
  for (const auto& [id, communicator] : data.communicators) {
    if (communicator.facts.key != 0) rank.communicators.push_back(communicator.facts);
  }
  rank.may_have_posted = !data.finalized && std::any_of(data.sites.begin(), data.sites.end(), [](auto& site) {
    return may_have_open_receive(site.second);
  });
  std::vector<ThreadActivity> before;
  if (earlier != nullptr) before.assign(earlier->threads.begin(), earlier->threads.end());
  for (const ThreadActivity& activity : activities_of(data, now, before))
    rank.threads.push_back(state_of(data, activity));
  return rank;
}

void name_places(RankState& rank, SymbolTable& symbols, const FindNames& find_names) {
  for (ThreadState& thread : rank.threads) {
    if (!thread.address) continue;
    if (find_names && !symbols.contains(*thread.address)) symbols.merge(find_names({*thread.address}));
    symbols.try_emplace(*thread.address);
    thread.place = place_of(*thread.address, symbols);
  }
}

}  // namespace taushim::status
