#include "tools/analysis/status/diagnosis.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>

#include "tools/analysis/status/wait_graph.hpp"

namespace taushim::status {
namespace {

using Condition = WaitGraph::Condition;
using Node = WaitGraph::Node;

// How long we allow for transfers that we cannot see, on a very slow network.
constexpr double kTransferSeconds = 10;
constexpr double kTransferBytesPerSecond = 10e6;
constexpr double kUnknownTransferSeconds = 600;
// A signal handler could still end a wait on a lock, so that must have lasted for a while.
constexpr double kLockedSeconds = 5;
constexpr double kForever = std::numeric_limits<double>::infinity();

double seconds_to_move(std::uint64_t bytes) { return static_cast<double>(bytes) / kTransferBytesPerSecond; }

// A doubt expires once the node's ranks have waited for `seconds`.
struct TimedDoubt {
  double seconds = 0;
  Doubt reason;
};

// The first nodes are the ranks. Those after them stand for sets of ranks, so that links grow with the job's
// size and not with its square.
class JobGraph {
 public:
  JobGraph(const JobState& job, const Collectives& collectives, bool counts_polls)
      : job_(job), collectives_(collectives), counts_polls_(counts_polls) {
    for (std::size_t rank = 0; rank < job.ranks.size(); ++rank) graph_.add(Condition::nothing);
    anything_ = graph_.add(Condition::nothing);
    unfinalized_ = graph_.add(Condition::all);
    for (const RankState& rank : job.ranks) add(rank);
  }

  [[nodiscard]] std::vector<Cycle> cycles() const {
    std::vector<Cycle> found;
    for (const std::vector<Node>& knot : graph_.knots(graph_.stuck())) {
      Cycle cycle{.ranks = ranks_among(knot), .path = path_round(knot)};
      cycle.seconds = seconds_together(cycle.ranks);
      double longest = cycle.seconds;
      for (const Node node : knot) {
        const auto doubt = doubts_.find(node);
        if (doubt != doubts_.end() && doubt->second.seconds > longest)
          std::tie(longest, cycle.doubt) = std::tie(doubt->second.seconds, doubt->second.reason);
      }
      found.push_back(std::move(cycle));
    }
    return found;
  }

 private:
  static Node node_of(int rank) { return static_cast<Node>(rank); }
  [[nodiscard]] const RankState& state(int rank) const { return job_.ranks[node_of(rank)]; }

  [[nodiscard]] bool is_blocked(const RankState& rank, const ThreadState& thread) const {
    const bool polls_in_vain = counts_polls_ && thread.activity == Activity::polling &&
                               thread.seconds >= kVainPollingSeconds && !rank.works_between_polls;
    return (thread.activity == Activity::in_call || polls_in_vain) && !thread.waits.empty();
  }

  [[nodiscard]] std::vector<int> ranks_among(const std::vector<Node>& nodes) const {
    std::vector<int> ranks;
    for (const Node node : nodes) {
      if (node < job_.ranks.size()) ranks.push_back(static_cast<int>(node));
    }
    return ranks;
  }

  // The loop must pass through a second rank, since the set that a rank waits for may include itself.
  [[nodiscard]] std::vector<int> path_round(const std::vector<Node>& knot) const {
    std::vector<int> path = ranks_among(knot);
    if (path.size() == 1) return path;
    const Node first = knot.front();
    const Node second =
        graph_.way(knot, first, [&](Node node) { return node != first && node < job_.ranks.size(); }).back();
    path = ranks_among(graph_.way(knot, second, [&](Node node) { return node == first; }));
    path.pop_back();
    path.insert(path.begin(), {static_cast<int>(first), static_cast<int>(second)});
    return path;
  }

  // Each rank is known to have waited during its own interval. Only the overlap of these proves a deadlock.
  [[nodiscard]] double seconds_together(const std::vector<int>& ranks) const {
    double from = 0, until = kForever, shortest = kForever, beat = 0;
    std::set<std::uint64_t> nodes;
    for (const int number : ranks) {
      const RankState& rank = state(number);
      for (const ThreadState& thread : rank.threads) {
        if (is_blocked(rank, thread) || rank.is_finalizing()) from = std::max(from, thread.since);
        if (is_blocked(rank, thread)) shortest = std::min(shortest, thread.seconds);
      }
      if (rank.is_concurrent) from = std::max(from, rank.parked_threads().second);
      if (!rank.is_finalizing()) until = std::min(until, rank.known_until);
      beat = std::max(beat, rank.process.beat_ms / 1e3);
      nodes.insert(rank.process.pid_space);
    }
    // The second bound holds even if the nodes' clocks disagree.
    return nodes.size() == 1 ? until - from : std::min(until - from, shortest - beat);
  }

  void doubt(Node node, double seconds, Doubt reason) {
    TimedDoubt& strongest = doubts_[node];
    if (seconds > strongest.seconds) strongest = {seconds, reason};
  }

  void add(const RankState& rank) {
    const Node node = node_of(rank.rank);
    if (rank.dropped_records) doubt(node, kForever, {Doubt::Kind::dropped_records, rank.rank});
    if (rank.is_finalizing()) {
      graph_.set_condition(node, Condition::never);
      return graph_.link(node, unfinalized_);
    }
    graph_.link(unfinalized_, node);
    if (!rank.read_error.empty() || rank.lacks_later_records) return;
    // A call with several requests may need them all, but we cannot tell which are complete already.
    graph_.set_condition(node, Condition::any);
    std::uint32_t blocked = 0;
    for (const ThreadState& thread : rank.threads) {
      if (is_blocked(rank, thread)) {
        ++blocked;
        if (thread.unlisted_waits != 0) graph_.link(node, anything_);
        for (const Wait& wait : thread.waits) graph_.link(node, awaited_by(rank, thread, wait));
      } else if (rank.is_concurrent && !(thread.stack && thread.stack->is(format::Stack::parked))) {
        graph_.link(node, anything_);
      }
    }
    if (blocked == 0) return;
    if (rank.is_concurrent && rank.process.application_threads != blocked + rank.parked_threads().first)
      doubt(node, kForever, {Doubt::Kind::other_thread, rank.rank});
  }

  Node awaited_by(const RankState& rank, const ThreadState& thread, const Wait& wait) {
    if (const Collective* const collective = collective_of(wait, collectives_))
      return collective_node(wait, wait.is_direct ? std::string(kind_of_call(thread.function).name) : "",
                             *collective);
    if (!wait.is_message()) return anything_;
    if (wait.what == Wait::What::receive) doubt_arrivals(rank);
    if (wait.peer == Wait::kAny) return any_member_node(wait);
    if (!wait.world_peer) return anything_;
    const RankState& peer = state(*wait.world_peer);
    if (wait.what == Wait::What::receive) return node_of(peer.rank);
    const bool is_matched = receives(peer, rank.rank, wait);
    if (is_matched && wait.is_direct) return anything_;
    if (is_matched || peer.may_have_posted) {
      // A send that blocks is counted only when it ends, so its size is unknown.
      const double seconds =
          wait.is_direct
              ? kUnknownTransferSeconds
              : kTransferSeconds + seconds_to_move(std::max(peer.undelivered_bytes, peer.largest_message));
      doubt(node_of(rank.rank), seconds, {Doubt::Kind::large_send, rank.rank, peer.rank});
    }
    return node_of(peer.rank);
  }

  void doubt_arrivals(const RankState& rank) {
    // A sender's file may not yet count messages that have arrived. So the totals can match although a
    // message is still on its way.
    doubt(node_of(rank.rank), seconds_to_move(rank.largest_message),
          {.kind = Doubt::Kind::large_arrival, .rank = rank.rank, .bytes = rank.largest_message});
    if (rank.undelivered_messages == 0) return;
    doubt(node_of(rank.rank), kTransferSeconds + seconds_to_move(rank.undelivered_bytes),
          {.kind = Doubt::Kind::undelivered,
           .rank = rank.rank,
           .bytes = rank.undelivered_bytes,
           .messages = rank.undelivered_messages});
  }

  static bool receives(const RankState& receiver, int sender, const Wait& send) {
    const auto matches = [&](const Wait& wait) {
      const auto may_equal = [](std::uint64_t a, std::uint64_t b) { return a == b || a == 0 || b == 0; };
      return wait.what == Wait::What::receive && may_equal(wait.group.key, send.group.key) &&
             wait.world_peer.value_or(sender) == sender && (wait.tag == Wait::kAny || wait.tag == send.tag);
    };
    return std::any_of(receiver.threads.begin(), receiver.threads.end(), [&](const ThreadState& thread) {
      return std::any_of(thread.waits.begin(), thread.waits.end(), matches);
    });
  }

  Node any_member_node(const Wait& wait) {
    const auto group = job_.groups.find(wait.group);
    if (group == job_.groups.end() || std::ssize(group->second) != wait.group_size) return anything_;
    const auto [entry, is_new] = any_member_.try_emplace(wait.group);
    if (!is_new) return entry->second;
    entry->second = graph_.add(Condition::any);
    for (const auto& [index, member] : group->second) graph_.link(entry->second, node_of(member.world_rank));
    return entry->second;
  }

  // `function` is empty for a nonblocking collective.
  Node collective_node(const Wait& wait, const std::string& function, const Collective& collective) {
    const auto [entry, is_new] = collective_nodes_.try_emplace({wait.group.key, wait.number, function});
    if (is_new) entry->second = add_collective(function, collective, wait.members == wait.group_size);
    return entry->second;
  }

  Node add_collective(const std::string& function, const Collective& collective, bool is_intra) {
    std::vector<int> absent = collective.missing, present = collective.past;
    for (const auto& [other, ranks] : collective.inside) {
      std::vector<int>& into = other == function ? present : absent;
      into.insert(into.end(), ranks.begin(), ranks.end());
    }
    const CallKind kind = kind_of_call(function);
    if (!absent.empty() && is_intra && kind.synchronizes()) return add_set(Condition::all, absent);
    // If no member is absent, the collective is moving data. But a barrier has no data, so members that have
    // left it must have called another collective.
    const bool is_deserted = kind.operation == CallOperation::barrier && is_intra && !collective.past.empty();
    const bool is_mismatched = collective.mismatch() != Mismatch::none;
    if (collective.unknown != 0 || (absent.empty() && !is_deserted && !is_mismatched)) return anything_;
    // It may need only some of the members, as a broadcast needs its root.
    absent.insert(absent.end(), present.begin(), present.end());
    const Node node = add_set(Condition::any, absent);
    std::uint64_t bytes = 0;
    for (const auto& [call, callers] : collective.calls)
      bytes += call.arguments.bytes.value_or(0) * callers.ranks.size();
    if (present.size() > 1)
      doubt(node, kTransferSeconds + seconds_to_move(bytes), {Doubt::Kind::collective_running});
    if (kind.shape() == CallShape::file) doubt(node, kTransferSeconds, {Doubt::Kind::file_busy});
    return node;
  }

  Node add_set(Condition condition, const std::vector<int>& ranks) {
    const Node node = graph_.add(condition);
    for (const int rank : ranks) graph_.link(node, node_of(rank));
    return node;
  }

  const JobState& job_;
  const Collectives& collectives_;
  const bool counts_polls_;
  WaitGraph graph_;
  Node anything_ = 0;
  Node unfinalized_ = 0;
  std::map<GroupId, Node> any_member_;
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::string>, Node> collective_nodes_;
  std::map<Node, TimedDoubt> doubts_;
};

std::vector<int> find_waited_for(const JobState& job, const Diagnosis& diagnosis) {
  std::set<int> awaited;
  for (const auto& [id, collective] : diagnosis.collectives) {
    awaited.insert(collective.missing.begin(), collective.missing.end());
  }
  bool is_awaiting_all = false;
  for (const RankState& rank : job.ranks) {
    is_awaiting_all |= rank.is_finalizing() && rank.presence != Presence::finished;
    for (const ThreadState& thread : rank.threads) {
      for (const Wait& wait : thread.waits) {
        if (wait.world_peer) awaited.insert(*wait.world_peer);
      }
    }
  }
  const bool is_live = job.is_live();
  std::vector<int> found;
  for (const RankState& rank : job.ranks) {
    const bool waits = std::any_of(rank.threads.begin(), rank.threads.end(), [](const ThreadState& thread) {
      return !thread.waits.empty() || thread.activity == Activity::finalizing;
    });
    // While the other ranks run, a stopped or dead rank holds them up, whatever it was doing.
    const bool is_absent = is_live && rank.presence != Presence::running && !rank.is_finalizing();
    if ((is_awaiting_all || awaited.contains(rank.rank)) && (!waits || is_absent)) found.push_back(rank.rank);
  }
  return found;
}

// The rank that a receive waits for may itself be blocked in a send to it. Otherwise the evidence is that
// messages to the rank have not been received.
std::optional<UnmatchedMessage> find_unmatched(const JobState& job, const RankState& rank) {
  for (const ThreadState& thread : rank.threads) {
    const auto receive = std::ranges::find(thread.waits, Wait::What::receive, &Wait::what);
    if (receive == thread.waits.end()) continue;
    const RankState& peer = job.rank(receive->world_peer.value_or(rank.rank));
    for (const ThreadState& sender : peer.threads) {
      for (const Wait& send : sender.waits) {
        const bool differs =
            send.group.key != receive->group.key || (receive->tag != Wait::kAny && send.tag != receive->tag);
        if (send.what == Wait::What::send && send.world_peer == rank.rank && differs)
          return UnmatchedMessage{rank.rank, thread, *receive, {sender, peer.rank, sender.since, send}};
      }
    }
    if (rank.last_sent_to) return UnmatchedMessage{rank.rank, thread, *receive, *rank.last_sent_to};
  }
  return std::nullopt;
}

// How long all of the rank's threads have waited for one another. Nothing if they do not.
std::optional<double> seconds_locked(const RankState& rank) {
  const auto [threads, since] = rank.parked_threads();
  const bool is_outside_mpi = std::ranges::all_of(rank.threads, [](const ThreadState& thread) {
    return thread.activity == Activity::computing && thread.stack && thread.stack->is(format::Stack::parked);
  });
  if (!is_outside_mpi || threads == 0 || threads != rank.process.application_threads) return std::nullopt;
  return rank.known_until - since;
}

}  // namespace

bool Diagnosis::has_deadlock() const {
  return std::any_of(cycles.begin(), cycles.end(), [](const Cycle& cycle) { return !cycle.doubt; });
}

Diagnosis diagnose(const JobState& job) {
  Diagnosis diagnosis{.collectives = open_collectives(job)};
  diagnosis.cycles = JobGraph(job, diagnosis.collectives, false).cycles();
  diagnosis.has_young_cycle = std::erase_if(diagnosis.cycles, [](const Cycle& cycle) {
                                return cycle.seconds < kSettledSeconds;
                              }) != 0;
  diagnosis.waited_for = find_waited_for(job, diagnosis);
  for (const Cycle& cycle : diagnosis.cycles) {
    for (const int rank : cycle.doubt ? std::vector<int>() : cycle.ranks) {
      if (auto message = find_unmatched(job, job.rank(rank)))
        diagnosis.unmatched.push_back(std::move(*message));
    }
  }
  for (const Cycle& cycle : diagnosis.cycles.empty() ? JobGraph(job, diagnosis.collectives, true).cycles()
                                                     : std::vector<Cycle>()) {
    if (!cycle.doubt && cycle.seconds >= kVainPollingSeconds)
      diagnosis.polling_in_vain.insert(diagnosis.polling_in_vain.end(), cycle.ranks.begin(),
                                       cycle.ranks.end());
  }
  std::ranges::sort(diagnosis.polling_in_vain);
  for (const RankState& rank : job.ranks) {
    const std::optional<double> seconds = seconds_locked(rank);
    if (seconds >= kLockedSeconds) diagnosis.locked.push_back(rank.rank);
    diagnosis.may_be_locked |= seconds && *seconds < kLockedSeconds;
  }
  return diagnosis;
}

}  // namespace taushim::status
