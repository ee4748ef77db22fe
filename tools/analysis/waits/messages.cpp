#include "tools/analysis/waits/messages.hpp"

#include <algorithm>

#include "tools/analysis/waits/hashing.hpp"

namespace taushim {

std::size_t MessageMatcher::RouteHash::operator()(const Route& route) const noexcept {
  return hash_of(route.sender, route.tag, route.communicator);
}

MessageMatcher::MessageMatcher(const trace::Trace& share, const Roster& roster, Team& team,
                               WaitLedger& ledger)
    : ledger_(ledger),
      mail_(roster, team),
      first_receiver_(share.processes.empty() ? 0 : share.processes.begin()->first) {
  if (!share.processes.empty())
    queues_.resize(static_cast<std::size_t>(share.processes.rbegin()->first - first_receiver_) + 1);
}

Slot MessageMatcher::begin_send(const Route& route, bool has_gaps, Arrival arrival) {
  const Slot send = sends_.add({});
  mail_.post(route.receiver, SendNote{route, send, has_gaps, std::move(arrival)}, *this);
  return send;
}

void MessageMatcher::end_send(Slot send, Slot call) {
  sends_[send].call = call;
  finish_send_half(send);
}

void MessageMatcher::cancel_send(Slot send, const Route& route, trace::Nanoseconds sent,
                                 trace::Nanoseconds now) {
  mail_.post(route.receiver, CancelNote{route, send, sent, now}, *this);
  finish_send_half(send);
}

void MessageMatcher::accept(ReceiveNote&& note) {
  sends_[note.send].posted = std::move(note.posted);
  sends_[note.send].progress = std::move(note.progress);
  finish_send_half(note.send);
}

void MessageMatcher::finish_send_half(Slot send) {
  if (!std::exchange(sends_[send].is_half_done, true)) return;
  const Send done = sends_.take(send);
  if (done.call == kNoSlot) return;
  ledger_[done.call].depends_on(WaitKind::late_receiver, done.posted);
  ledger_[done.call].depends_on(WaitKind::late_receiver, done.progress);
  ledger_.release(done.call);
}

Slot MessageMatcher::begin_receive(const Route& route, trace::Nanoseconds now) {
  return new_receives_.emplace_back(receives_.add({route, now}));
}

void MessageMatcher::end_receive(Slot receive, Slot call, Arrival posted, Arrival progress) {
  receives_[receive].call = call;
  receives_[receive].posted = std::move(posted);
  receives_[receive].progress = std::move(progress);
  finish_receive_half(receive);
}

void MessageMatcher::finish_receive_half(Slot receive) {
  if (!std::exchange(receives_[receive].is_half_done, true)) return;
  Receive done = receives_.take(receive);
  if (done.call != kNoSlot) ledger_[done.call].depends_on(WaitKind::late_sender, done.sent);
  ledger_.release(done.call);
  if (done.send != kNoSlot)
    mail_.post(done.route.sender, ReceiveNote{done.send, std::move(done.posted), std::move(done.progress)},
               *this);
}

void MessageMatcher::accept(SendNote&& note) {
  Queues& queues = queues_of(note.route.receiver);
  Queue& queue = queues.by_route[note.route];
  if (queue.sends_given_up < 0) {
    ++queue.sends_given_up;
    return mail_.post(note.route.sender, ReceiveNote{note.send}, *this);
  }
  queue.sends.push_back({note.send, note.has_gaps, std::move(note.arrival)});
  ++queues.unpaired;
  pair_heads(note.route, queue, queues);
}

void MessageMatcher::accept(const CancelNote& note) {
  std::list<UnpairedSend>& sends = queues_of(note.route.receiver).by_route[note.route].sends;
  const auto send = std::find_if(sends.rbegin(), sends.rend(), [&](const UnpairedSend& each) {
    return each.send == note.send && each.arrival.time == note.sent;
  });
  if (send != sends.rend()) send->cancelled = note.cancelled;
}

void MessageMatcher::enqueue(Slot receive) {
  const Route route = receives_[receive].route;
  Queues& queues = queues_of(route.receiver);
  Queue& queue = queues.by_route[route];
  if (queue.sends_given_up > 0) {
    --queue.sends_given_up;
    return finish_receive_half(receive);
  }
  queue.receives.push_back(receive);
  ++queues.unpaired;
  pair_heads(route, queue, queues);
}

void MessageMatcher::pair_heads(const Route& route, Queue& queue, Queues& queues) {
  while (!queue.sends.empty() && !queue.receives.empty()) {
    UnpairedSend& send = queue.sends.front();
    const Slot slot = queue.receives.front();
    Receive& receive = receives_[slot];
    --queues.unpaired;
    if (send.cancelled <= receive.time) {
      mail_.post(route.sender, ReceiveNote{send.send}, *this);
      queue.sends.pop_front();
      continue;
    }
    // If the sender's trace has gaps, the matching send may be missing. So a send that began after the
    // receive ended is left for a later one.
    if (!send.has_gaps || send.arrival.time <= receive.time) {
      receive.send = send.send;
      receive.sent = std::move(send.arrival);
      queue.sends.pop_front();
      --queues.unpaired;
    }
    queue.receives.pop_front();
    finish_receive_half(slot);
  }
}

void MessageMatcher::advance(trace::Nanoseconds reached) {
  mail_.deliver<SendNote, CancelNote, ReceiveNote>(*this);
  std::size_t kept = 0;
  for (const Slot receive : new_receives_) {
    if (receives_[receive].time < reached || reached == UINT64_MAX) {
      enqueue(receive);
    } else {
      new_receives_[kept++] = receive;
    }
  }
  new_receives_.resize(kept);
  for (Queues& queues : queues_) tidy(queues, reached);
}

void MessageMatcher::finish() {
  for (Queues& queues : queues_) give_up_until(queues, UINT64_MAX);
  mail_.deliver<ReceiveNote>(*this);
}

// Messages whose other end never comes would pile up, and so would the queues of tags that are used once.
void MessageMatcher::tidy(Queues& queues, trace::Nanoseconds reached) {
  constexpr std::size_t kMostInFlight = 1 << 17;
  if (queues.unpaired > std::max(queues.most_unpaired, kMostInFlight)) {
    std::vector<trace::Nanoseconds> times;
    for (const auto& [route, queue] : queues.by_route) {
      for (const UnpairedSend& send : queue.sends) times.push_back(send.arrival.time);
      for (const Slot receive : queue.receives) times.push_back(receives_[receive].time);
    }
    // Entries after `reached` are unmatched only because their rank's replay is ahead.
    std::erase_if(times, [&](trace::Nanoseconds time) { return time >= reached; });
    if (times.size() > kMostInFlight) {
      const auto last = times.end() - kMostInFlight - 1;
      std::nth_element(times.begin(), last, times.end());
      give_up_until(queues, *last);
    }
    queues.most_unpaired = queues.unpaired + queues.unpaired / 4;
  }
  if (queues.by_route.size() > queues.most_queues) {
    std::erase_if(queues.by_route, [](const auto& entry) {
      return entry.second.sends.empty() && entry.second.receives.empty() && entry.second.sends_given_up == 0;
    });
    queues.most_queues = 2 * queues.by_route.size() + 64;
  }
}

void MessageMatcher::give_up_until(Queues& queues, trace::Nanoseconds time) {
  for (auto& [route, queue] : queues.by_route) {
    for (; !queue.sends.empty() && queue.sends.front().arrival.time <= time; queue.sends.pop_front()) {
      mail_.post(route.sender, ReceiveNote{queue.sends.front().send}, *this);
      if (queue.sends.front().cancelled == UINT64_MAX) ++queue.sends_given_up;
      --queues.unpaired;
    }
    for (; !queue.receives.empty() && receives_[queue.receives.front()].time <= time;
         queue.receives.pop_front()) {
      finish_receive_half(queue.receives.front());
      --queue.sends_given_up;
      --queues.unpaired;
    }
  }
}

}  // namespace taushim
