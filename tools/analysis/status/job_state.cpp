#include "tools/analysis/status/job_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/format/folder/rank_files.hpp"
#include "tools/analysis/status/last_moments.hpp"

namespace taushim::status {
namespace {

// A network file system may take this long to show a change to a file.
constexpr double kGoneAfterSeconds = 90;

Presence presence_of(const RankData& data, const RankState& rank, const RankState* earlier,
                     const std::optional<CommandEnd>& command) {
  if (data.sealed) return Presence::finished;
  if (const auto seen = presence_here(data.process)) return *seen;
  if (command && command->is_launcher) return Presence::gone;
  const double beat = data.process.beat_ms / 1e3;
  // Unlike the age of the data, this needs no agreement between the nodes' clocks.
  if (earlier != nullptr && earlier->presence != Presence::unknown && rank.known_until > earlier->known_until)
    return Presence::running;
  const bool has_missed_beats = earlier != nullptr && rank.silence - earlier->silence > beat;
  if (!has_missed_beats && rank.silence <= 2 * beat + 1) return Presence::running;
  // Heartbeats stop when MPI_Finalize begins, and are missing from a file that could not be written.
  const bool should_beat = beat > 0 && !data.finalized && !data.outgrew_file;
  return should_beat && rank.silence > kGoneAfterSeconds + 2 * beat ? Presence::gone : Presence::silent;
}

// A cancelled send is subtracted from an unsigned sum, which may wrap, so the difference is taken as signed.
std::uint64_t excess(std::uint64_t sent, std::uint64_t received) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(0, static_cast<std::int64_t>(sent - received)));
}

}  // namespace

bool JobState::is_live() const {
  return std::any_of(ranks.begin(), ranks.end(), [](const RankState& rank) {
    return rank.presence == Presence::running || rank.presence == Presence::stopped ||
           rank.presence == Presence::silent;
  });
}

JobStateBuilder::JobStateBuilder(int world_size, double now, const JobState* earlier, FindNames find_names,
                                 std::optional<CommandEnd> command)
    : now_(now),
      earlier_(earlier),
      find_names_(std::move(find_names)),
      traffic_(static_cast<std::size_t>(world_size)) {
  job_.command = command;
  job_.ranks.reserve(traffic_.size());
  for (int rank = 0; rank < world_size; ++rank) job_.ranks.push_back({.rank = rank});
}

void JobStateBuilder::add(const RankData& data) {
  const auto index = static_cast<std::size_t>(data.rank);
  const RankState* const earlier = earlier_ == nullptr ? nullptr : &earlier_->ranks.at(index);
  RankState& rank = job_.ranks.at(index) = state_of(data, data.last_known, earlier);
  rank.silence = now_ - rank.known_until;
  rank.presence = presence_of(data, rank, earlier, job_.command);
  symbols_.insert(data.symbols.begin(), data.symbols.end());
  for (ThreadState& thread : rank.threads) thread.name_place(symbols_, find_names_);
  if (rank.last_collective) rank.last_collective->name_place(symbols_, find_names_);
  add_last_moments(rank, data, stacks_);
  for (const format::Communicator& each : std::exchange(rank.communicators, {}))
    job_.groups[{each.key, each.side}][each.rank] = {data.rank, each.collectives};
  for (const auto& [id, site] : data.sites) {
    traffic_[index].received.merge(site.bytes(format::Channel::message_received));
    const double time = epoch_seconds(data, site.last_left);
    for (const auto& [peer, bytes] : site.sent_to) {
      Traffic& traffic = traffic_.at(static_cast<std::size_t>(peer));
      traffic.sent_to.merge(bytes);
      if (!traffic.last_send || time > traffic.last_send->time) traffic.last_send = ended_call(data, id);
    }
  }
}

void JobStateBuilder::add_unreadable(int rank, std::string cause) {
  job_.ranks.at(static_cast<std::size_t>(rank)) = {.rank = rank, .read_error = std::move(cause)};
}

JobState JobStateBuilder::finish() {
  stacks_.name_all(symbols_, find_names_);
  const auto find_world_peer = [&](Wait& wait) {
    const auto group = job_.groups.find(wait.group);
    if (wait.world_peer || group == job_.groups.end()) return;
    if (const auto member = group->second.find(wait.peer); member != group->second.end())
      wait.world_peer = member->second.world_rank;
  };
  for (RankState& rank : job_.ranks) {
    const Traffic& traffic = traffic_[static_cast<std::size_t>(rank.rank)];
    rank.undelivered_messages = excess(traffic.sent_to.count, traffic.received.count);
    rank.undelivered_bytes = excess(traffic.sent_to.sum, traffic.received.sum);
    rank.largest_message = traffic.sent_to.most;
    for (ThreadState& thread : rank.threads) std::ranges::for_each(thread.waits, find_world_peer);
    if (rank.undelivered_messages == 0 || !traffic.last_send) continue;
    EndedCall& send = rank.last_sent_to.emplace(*traffic.last_send);
    send.name_place(symbols_, find_names_);
    if (send.wait) find_world_peer(*send.wait);
    if (send.wait && (send.wait->what != Wait::What::send || send.wait->world_peer != rank.rank))
      send.wait.reset();
  }
  return std::move(job_);
}

JobState look_at(const Path& run, int world_size, const FindNames& find_names, const JobState* earlier) {
  const RankFiles files(run);
  JobStateBuilder builder(world_size, static_cast<double>(epoch_nanoseconds()) / 1e9, earlier, find_names,
                          CommandEnd::of(run));
  for (const int rank : files.ranks()) {
    if (rank < 0 || rank >= world_size) continue;
    try {
      const RankData data = files.read(rank);
      if (data.rank != rank || data.world_size != world_size)
        throw std::runtime_error(files.path_of(rank).native() + " belongs to another run");
      builder.add(data);
    } catch (const std::runtime_error& error) {
      builder.add_unreadable(rank, error.what());
    }
  }
  return builder.finish();
}

}  // namespace taushim::status
