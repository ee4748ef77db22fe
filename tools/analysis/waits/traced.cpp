#include "tools/analysis/waits/traced.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "core/format/call_kinds.hpp"
#include "tools/analysis/trace/timeline.hpp"
#include "tools/analysis/waits/ledger.hpp"

namespace taushim {
namespace {

using trace::Event;
using trace::Nanoseconds;

// Operations whose other end never comes would pile up, so the oldest are given up beyond this many.
constexpr std::size_t kMostInFlight = 1 << 17;

// Held by the thread until the call ends, and by each operation whose other end has yet to come.
using SharedCall = std::shared_ptr<BlockedCall>;

struct TracedSite {
  std::uint32_t id = kNoSite;
  CallShape shape = CallShape::local;
  bool is_blocking_probe = false;
  bool starts_or_ends = false;
};

struct TracedThread {
  History history;
  CriticalPath path;
  bool has_finalized = false;
  std::uint32_t depth = 0;
  std::uint32_t last_site = kNoSite;
  Nanoseconds last_left = 0;
  /// If the call in progress is a run of polls: the time inside them.
  std::optional<Nanoseconds> in_polls;
  std::optional<Stall> prelude;
  SharedCall blocked;
};

struct MessageInFlight {
  Arrival send;
  std::optional<Arrival> receive;
  /// At the call that completed the receive. Without progress in the background, a large message waits for
  /// that.
  std::optional<Arrival> progress;
  bool is_sent = false;
  SharedCall sender;
};

struct CollectiveInFlight {
  std::uint64_t serial = 0;
  std::size_t begun = 0;
  std::size_t ended = 0;
  Arrival latest;
  std::optional<Arrival> root;
  /// Members that seem to leave before one that they need has come, as on clocks that disagree.
  std::vector<std::pair<WaitKind, SharedCall>> early_leavers;
};

// MPI_Start does not say which collective it starts, but the buffers tell which way the data goes.
CallShape shape_by_buffers(const Event& event, int rank) {
  if (event.peer == trace::kNoRank) return CallShape::neighbors;
  const bool gathers = event.peer == rank ? event.received >= event.sent : event.received == 0;
  return gathers ? CallShape::all_to_one : CallShape::one_to_all;
}

class WaitFinder {
 public:
  WaitFinder(const trace::Trace& trace, SiteIndex& index) : trace_(trace), threads_(trace.locations.size()) {
    for (const trace::Site& site : trace.sites) {
      const CallKind kind = kind_of_call(site.name);
      const bool is_blocking_probe = kind.operation == CallOperation::probe && kind.mode == CallMode::blocks;
      sites_.push_back(site.is_mpi
                           ? TracedSite{index.site_id({site.name, site.place}), kind.shape(),
                                        is_blocking_probe, kind.operation == CallOperation::start_or_end}
                           : TracedSite());
    }
    for (const trace::Communicator& communicator : trace.communicators) {
      std::size_t& traced = members_.emplace_back();
      for (const auto* group : {&communicator.first, &communicator.second}) {
        for (const int rank : trace::members_of(*group)) traced += trace.processes.count(rank);
      }
    }
  }

  void read(const Event& event) {
    TracedThread& thread = threads_[event.at.location];
    switch (event.kind) {
      case trace::Kind::enter: return enter(thread, event.at);
      case trace::Kind::leave: return leave(thread, event.at);
      case trace::Kind::polls: thread.in_polls = event.busy; return;
      case trace::Kind::send: return send(event);
      case trace::Kind::send_done: return finish_send(event);
      case trace::Kind::receive_posted: return post(event);
      case trace::Kind::receive: return receive(event);
      case trace::Kind::collective_begin: return begin_collective(event);
      case trace::Kind::collective_end: return end_collective(event);
      case trace::Kind::cancelled:
        posted_.erase(event.request);
        if (const auto message = messages_.find(event.message); message != messages_.end()) forget(message);
        return;
      default: return;
    }
  }

  std::vector<Wait> finish() {
    while (!messages_.empty()) forget(messages_.begin());
    while (!collectives_.empty()) forget(collectives_.begin());
    return ledger_.waits();
  }

  /// Of the thread that reached MPI_Finalize last. Only after `finish`.
  [[nodiscard]] std::vector<CriticalStep> critical_path() const { return last_path_.steps(); }

 private:
  using Messages = std::map<std::uint64_t, MessageInFlight>;
  using CollectiveKey = std::pair<std::uint32_t, std::uint64_t>;
  using Collectives = std::map<CollectiveKey, CollectiveInFlight>;

  [[nodiscard]] Arrival arrival_at(const trace::Moment& moment) const {
    return {trace_.rank_of(moment), moment.entered, threads_[moment.location].history,
            threads_[moment.location].path};
  }

  // Null if the completing call was not recorded.
  SharedCall blocked_at(const trace::Moment& moment) {
    TracedThread& thread = threads_[moment.location];
    if (sites_[moment.site].id == kNoSite) return nullptr;
    if (!thread.blocked) {
      thread.blocked =
          std::make_shared<BlockedCall>(BlockedCall{trace_.rank_of(moment),
                                                    {sites_[moment.site].id, moment.entered, moment.time},
                                                    std::exchange(thread.prelude, {})});
    }
    return thread.blocked;
  }

  void release(SharedCall& call) {
    if (call.use_count() == 1) ledger_.settle(*call);
    call.reset();
  }

  void enter(TracedThread& thread, const trace::Moment& at) {
    const std::uint32_t site = sites_[at.site].id;
    if (site == kNoSite || thread.depth++ != 0) return;
    thread.history.add(
        {{thread.last_site, site}, thread.last_site == kNoSite ? at.time : thread.last_left, at.time});
    if (thread.last_site != kNoSite)
      thread.path.extend(trace_.rank_of(at), site, false, at.time - thread.last_left);
    if (!thread.has_finalized) last_path_ = thread.path;
    thread.has_finalized |= trace_.sites[at.site].name == "MPI_Finalize";
  }

  void leave(TracedThread& thread, const trace::Moment& at) {
    const TracedSite& site = sites_[at.site];
    if (site.id == kNoSite) return;
    if (thread.depth == 1 && !site.starts_or_ends) {
      thread.path.extend(trace_.rank_of(at), site.id, true, at.time - at.entered);
      if (thread.blocked) thread.blocked->path = thread.path;
    }
    if (thread.depth == 1 && at.entered < trace_.processes.at(trace_.rank_of(at)).init_end) thread.path = {};
    if (thread.blocked) thread.blocked->call.end = at.time;
    release(thread.blocked);
    const std::optional<Nanoseconds> in_polls = std::exchange(thread.in_polls, {});
    const auto length = static_cast<double>(std::max<Nanoseconds>(at.time - at.entered, 1));
    const double share = in_polls ? std::min(1.0, static_cast<double>(*in_polls) / length) : 1;
    if (in_polls && thread.prelude && thread.prelude->site == site.id) {
      // One polling loop becomes several runs when a pause or another call breaks it.
      thread.prelude->extend({site.id, at.entered, at.time, share});
    } else if (in_polls || site.is_blocking_probe) {
      thread.prelude = {site.id, at.entered, at.time, share};
    }
    if (--thread.depth != 0) return;
    thread.history.add(
        {share < 0.5 ? Activity{site.id, site.id} : Activity{kNoSite, site.id, true}, at.entered, at.time});
    thread.last_site = site.id;
    thread.last_left = at.time;
  }

  void forget(Messages::iterator message) {
    release(message->second.sender);
    messages_.erase(message);
  }

  void send(const Event& event) {
    if (event.message == 0) return;
    if (messages_.size() == kMostInFlight) forget(messages_.begin());
    messages_[event.message].send = arrival_at(event.at);
  }

  void finish_send(const Event& event) {
    const auto found = messages_.find(event.message);
    if (found == messages_.end()) return;
    found->second.is_sent = true;
    found->second.sender = blocked_at(event.at);
    pair_ends(found);
  }

  void post(const Event& event) {
    if (posted_.size() == kMostInFlight) posted_.erase(posted_.begin());
    posted_[event.request] = arrival_at(event.at);
  }

  void receive(const Event& event) {
    auto posted = posted_.extract(event.request);
    const SharedCall receiver = blocked_at(event.at);
    const auto found = messages_.find(event.message);
    if (found == messages_.end()) return;
    if (receiver) receiver->needs(WaitKind::late_sender, found->second.send);
    if (posted) found->second.progress = arrival_at(event.at);
    found->second.receive =
        posted ? std::move(posted.mapped()) : arrival_at(event.origin.is_known() ? event.origin : event.at);
    pair_ends(found);
  }

  void pair_ends(Messages::iterator found) {
    const MessageInFlight& message = found->second;
    if (!message.is_sent || !message.receive) return;
    if (message.sender) message.sender->sends_to(*message.receive);
    if (message.sender && message.progress) message.sender->sends_to(*message.progress);
    forget(found);
  }

  void blame_for_early_leavers(CollectiveInFlight& collective) {
    for (auto& [kind, call] : collective.early_leavers) {
      if (kind != WaitKind::late_broadcast) {
        call->needs(kind, collective.latest);
      } else if (collective.root) {
        call->needs(kind, *collective.root);
      }
      release(call);
    }
    collective.early_leavers.clear();
  }

  void forget(Collectives::iterator collective) {
    blame_for_early_leavers(collective->second);
    collectives_by_age_.erase(collective->second.serial);
    collectives_.erase(collective);
  }

  void begin_collective(const Event& event) {
    if (members_[event.communicator] < 2) return;
    if (collectives_.size() == kMostInFlight) forget(collectives_.find(collectives_by_age_.begin()->second));
    const auto [entry, is_new] = collectives_.try_emplace({event.communicator, event.instance});
    CollectiveInFlight& collective = entry->second;
    if (is_new) collectives_by_age_[collective.serial = ++serial_] = entry->first;
    const Arrival arrival = arrival_at(event.at);
    if (event.peer == arrival.rank) collective.root = arrival;
    if (collective.begun++ == 0 || arrival.time >= collective.latest.time) collective.latest = arrival;
    if (collective.begun == members_[event.communicator]) blame_for_early_leavers(collective);
  }

  void end_collective(const Event& event) {
    const auto found = collectives_.find({event.communicator, event.instance});
    if (found == collectives_.end()) return;
    if (const SharedCall call = blocked_at(event.at)) relate(call, found->second, event);
    if (++found->second.ended == members_[event.communicator]) forget(found);
  }

  void relate(const SharedCall& call, CollectiveInFlight& collective, const Event& event) {
    CallShape shape = sites_[event.origin.site].shape;
    if (shape > CallShape::neighbors) shape = shape_by_buffers(event, call->rank);
    const bool is_root = event.peer == call->rank;
    const auto needs_everyone = [&](WaitKind wait) {
      if (collective.begun < members_[event.communicator]) collective.early_leavers.emplace_back(wait, call);
      call->needs(wait, collective.latest);
    };
    if (shape == CallShape::all_to_all) return needs_everyone(WaitKind::all_to_all);
    // The trace does not say which members it needs, but they all came before it left.
    if (shape == CallShape::prefix || shape == CallShape::neighbors)
      return call->needs(WaitKind::all_to_all, collective.latest);
    // On an intercommunicator, the root's fellows take no part.
    if (event.peer == trace::kNoRank) return;
    if (is_root)
      return shape == CallShape::all_to_one ? needs_everyone(WaitKind::early_reduce)
                                            : call->sends_to(collective.latest);
    if (!collective.root) {
      if (shape == CallShape::one_to_all)
        collective.early_leavers.emplace_back(WaitKind::late_broadcast, call);
      return;
    }
    shape == CallShape::one_to_all ? call->needs(WaitKind::late_broadcast, *collective.root)
                                   : call->sends_to(*collective.root);
  }

  const trace::Trace& trace_;
  /// By the trace's numbers. The application's timers have no id.
  std::vector<TracedSite> sites_;
  /// By communicator: how many of its members have events.
  std::vector<std::size_t> members_;
  std::vector<TracedThread> threads_;
  Messages messages_;
  std::map<std::uint64_t, Arrival> posted_;
  Collectives collectives_;
  std::map<std::uint64_t, CollectiveKey> collectives_by_age_;
  std::uint64_t serial_ = 0;
  WaitLedger ledger_;
  CriticalPath last_path_;
};

// When the first of the threads whose events were cut short has its last one.
Nanoseconds horizon_of(const trace::Trace& trace) {
  Nanoseconds horizon = UINT64_MAX;
  for (const trace::Location& location : trace.locations) {
    if (!location.truncated) continue;
    Nanoseconds last = location.start;
    Event event;
    for (const auto cursor = location.events->clone(); last < horizon && cursor->next(event);)
      last = event.at.time;
    horizon = std::min(horizon, last);
  }
  return horizon;
}

}  // namespace

WaitStates traced_waits(const trace::Trace& trace, SiteIndex& index) {
  const Nanoseconds horizon = horizon_of(trace);
  trace::Timeline timeline(trace);
  WaitFinder finder(trace, index);
  for (const Event* event = timeline.next(); event != nullptr && event->at.time <= horizon;
       event = timeline.next()) {
    finder.read(*event);
  }
  const bool has_gaps = std::any_of(trace.processes.begin(), trace.processes.end(),
                                    [](auto& each) { return each.second.has_gaps; });
  std::vector<Wait> waits = finder.finish();
  follow_to_roots(waits);
  return {false, std::move(waits), timeline.totals().warnings, has_gaps, finder.critical_path()};
}

TraceEvidence evidence_of(const std::vector<Wait>& waits, const SiteIndex& index) {
  TraceEvidence evidence;
  std::map<std::pair<int, Activity>, double> by_cause;
  for (const Wait& wait : waits) {
    evidence.waiting[index.site(wait.site)] += wait.seconds;
    if (!wait.cause.in_mpi && wait.cause.before != kNoSite)
      by_cause[{wait.late_rank, wait.cause}] += wait.seconds;
  }
  std::map<int, double> longest;
  for (const auto& [key, seconds] : by_cause) {
    const auto& [rank, activity] = key;
    if (seconds <= longest[rank]) continue;
    longest[rank] = seconds;
    evidence.stretches[rank] = {
        activity.after == kNoSite ? std::nullopt : std::optional(index.site(activity.after)),
        index.site(activity.before)};
  }
  return evidence;
}

double coverage_of(const trace::Trace& trace) {
  const Nanoseconds horizon = horizon_of(trace);
  double least = 1;
  for (const trace::Location& location : trace.locations) {
    const Nanoseconds begin = std::max(location.start, trace.processes.at(location.rank).init_end);
    if (!location.truncated || location.end <= begin) continue;
    least = std::min(least, static_cast<double>(std::max(horizon, begin) - begin) /
                                static_cast<double>(location.end - begin));
  }
  return least;
}

}  // namespace taushim
