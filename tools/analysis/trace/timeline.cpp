#include "tools/analysis/trace/timeline.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "tools/analysis/trace/channels.hpp"
#include "tools/analysis/trace/timeline_state.hpp"

namespace taushim::trace {
namespace {

constexpr Nanoseconds kShiftFadesBy = 64;

}  // namespace

class Timeline::Engine {
 public:
  Engine(const Trace& trace, Times times) : times_(times), threads_(trace.locations.size()) {
    for (std::uint32_t index = 0; index < threads_.size(); ++index) {
      const Location& location = trace.locations[index];
      RankState& rank = ranks_[location.rank];
      rank.number = location.rank;
      rank.has_gaps = trace.processes.at(location.rank).has_gaps;
      ++rank.running;
      rank.threads = std::span(threads_).subspan(index - rank.threads.size(), rank.threads.size() + 1);
      threads_[index].rank = &rank;
      threads_[index].cursor = location.events->clone();
    }
    for (std::uint32_t index = 0; index < threads_.size(); ++index) {
      if (advance(index)) schedule(index);
    }
  }

  const Event* next() {
    if (taken_ == ready_.size()) {
      ready_.clear();
      taken_ = 0;
    }
    while (ready_.empty()) {
      if (current_ == kNowhere && !pick_thread()) return nullptr;
      step();
    }
    ++totals_.events;
    return &ready_[taken_++];
  }

  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  using Turn = std::pair<Nanoseconds, std::uint32_t>;

  [[nodiscard]] Turn turn_of(std::uint32_t index) const {
    return {threads_[index].head.at.time + threads_[index].shift, index};
  }

  void schedule(std::uint32_t index) { turns_.push(turn_of(index)); }

  bool pick_thread() {
    // Only sends that were cancelled or that raced among threads can leave a receive waiting in vain.
    if (turns_.empty() && !waiting_.empty()) wake(waiting_.begin()->first);
    if (turns_.empty()) return false;
    current_ = turns_.top().second;
    turns_.pop();
    return true;
  }

  void step() {
    const std::uint32_t index = std::exchange(current_, kNowhere);
    ThreadState& thread = threads_[index];
    if (thread.head.kind == Kind::receive && !std::exchange(thread.is_numbered, true)) {
      thread.head.message = number_receive(thread, request_of(*thread.rank, thread.head),
                                           [&] { return claim(channel_of(*thread.rank, thread.head)); });
      if (wait_for_send(index)) return;
    }
    now_ = turn_of(index).first;
    emit(thread, thread.head);
    if (!advance(index)) return;
    if (turns_.empty() || turn_of(index) < turns_.top()) {
      current_ = index;
    } else {
      schedule(index);
    }
  }

  bool advance(std::uint32_t index) {
    ThreadState& thread = threads_[index];
    const Nanoseconds before = thread.head.at.time;
    thread.is_numbered = false;
    thread.has_head = thread.cursor->next(thread.head);
    thread.head.at.location = index;
    if (!thread.has_head) {
      --thread.rank->running;
      if (std::string damage = thread.cursor->damage(); !damage.empty())
        totals_.warnings.push_back(std::move(damage));
      totals_.met_corruption |= thread.cursor->is_corrupt();
      thread.cursor.reset();
      return false;
    }
    thread.head.at.time = std::max(thread.head.at.time, before);
    thread.shift -= std::min(thread.shift, thread.head.at.time / kShiftFadesBy - before / kShiftFadesBy);
    return true;
  }

  RankState* running_rank(int number) {
    const auto rank = ranks_.find(number);
    return rank != ranks_.end() && rank->second.running != 0 ? &rank->second : nullptr;
  }

  static Channel channel_of(const RankState& rank, const Event& event) {
    return event.kind == Kind::send ? Channel{rank.number, event.peer, event.communicator, event.tag}
                                    : Channel{event.peer, rank.number, event.communicator, event.tag};
  }

  // If the sender's trace has gaps, the send may be missing, so a receive matches only an earlier send.
  std::uint64_t claim(const Channel& channel) {
    const RankState* const sender = running_rank(channel.sender);
    const bool may_come = sender != nullptr && !sender->has_gaps && !spent_.contains(channel);
    return may_come || channels_.has_unclaimed_send(channel) ? channels_.number_receive(channel) : 0;
  }

  // Sets the thread aside if the send of its next event is still to come.
  bool wait_for_send(std::uint32_t index) {
    Event& receive = threads_[index].head;
    if (times_ == Times::recorded || receive.message == 0 || first_ends_.contains(receive.message))
      return false;
    const Channel channel = channel_of(*threads_[index].rank, receive);
    std::uint32_t sender = kNowhere;
    const RankState* const rank = running_rank(channel.sender);
    if (std::size_t left = channels_.sends_until(channel, receive.message); rank != nullptr && left != 0) {
      look_ahead(*rank, [&](const Event& event) {
        if (event.kind == Kind::send && channel_of(*rank, event) == channel && --left == 0)
          sender = event.at.location;
        return left == 0;
      });
      if (sender == kNowhere) spent_.insert(channel);
    }
    // If the sending thread is itself waiting for this receive, its send cannot be the matching one.
    std::uint32_t blocker = sender;
    while (blocker != kNowhere && blocker != index) blocker = threads_[blocker].waits_for;
    if (sender == kNowhere || blocker == index) {
      channels_.withdraw(channel, std::exchange(receive.message, 0));
      return false;
    }
    threads_[index].waits_for = sender;
    waiting_[receive.message] = index;
    return true;
  }

  void wake(std::uint64_t message) {
    const auto waiting = waiting_.extract(message);
    if (waiting.empty()) return;
    ThreadState& thread = threads_[waiting.mapped()];
    thread.waits_for = kNowhere;
    if (const Nanoseconds due = turn_of(waiting.mapped()).first; due < now_) {
      thread.shift += now_ - due;
      ++totals_.moved_receives;
      totals_.largest_move = std::max(totals_.largest_move, thread.shift);
    }
    schedule(waiting.mapped());
  }

  void emit(ThreadState& thread, Event event) {
    event.at.time = now_;
    if (event.kind == Kind::enter) thread.calls.push_back({now_, ++last_serial_});
    event.at.entered = event.at.site == 0 || thread.calls.empty() ? now_ : thread.calls.back().entered;
    switch (event.kind) {
      case Kind::leave: return leave(thread, event);
      case Kind::send:
      case Kind::collective_begin:
      case Kind::receive_posted: return begin(thread, event);
      case Kind::receive:
      case Kind::completed:
      case Kind::cancelled: return end(*thread.rank, event);
      case Kind::transfer: event.request = 0; [[fallthrough]];
      default: ready_.push_back(event);
    }
  }

  void leave(ThreadState& thread, const Event& event) {
    for (const Event& started : thread.endings) emit_ending(started, event.at);
    thread.endings.clear();
    if (!thread.calls.empty()) thread.calls.pop_back();
    ready_.push_back(event);
  }

  void begin(ThreadState& thread, Event& event) {
    RankState& rank = *thread.rank;
    if (event.kind == Kind::send) number_send(rank, event);
    if (event.kind == Kind::collective_begin) event.instance = rank.collectives[event.communicator]++;
    if (event.request != 0) {
      rank.requests.begin(event, ++last_serial_, rank.threads.size());
      event.request = last_serial_;
    }
    ready_.push_back(event);
    if (event.request != 0 || event.kind == Kind::receive_posted) return;
    event.at.site == 0 ? emit_ending(event, event.at) : thread.endings.push_back(event);
  }

  void number_send(const RankState& rank, Event& send) {
    ++totals_.sends;
    if (send.peer < 0) return;
    const Channel channel = channel_of(rank, send);
    if (running_rank(send.peer) == nullptr && !channels_.has_early_receive(channel)) return;
    send.message = channels_.number_send(channel);
    meet(send);
    wake(send.message);
  }

  void meet(Event& end) {
    const auto [first, is_first] = first_ends_.try_emplace(end.message, end.at);
    if (is_first) return;
    end.partner = first->second;
    first_ends_.erase(first);
    ++totals_.matched;
  }

  void end(RankState& rank, Event& event) {
    const Request* const request = request_of(rank, event);
    const bool was_posted = request != nullptr && request->posted;
    const bool was_started = request != nullptr && request->started;
    event.request = was_posted ? request->posted->request : 0;
    event.origin = was_posted ? request->posted->at : event.at;
    event.origin.time = was_posted ? event.origin.time : event.at.entered;
    if (event.kind == Kind::receive) {
      ++totals_.receives;
      if (event.message != 0) meet(event);
    }
    if (event.kind == Kind::receive || (event.kind == Kind::cancelled && was_posted)) ready_.push_back(event);
    if (was_started) {
      emit_ending(*request->started, event.at);
      if (event.kind == Kind::cancelled) cancel(rank, *request->started);
    }
    if (request != nullptr) rank.requests.end(*request);
  }

  void emit_ending(const Event& started, const Moment& at) {
    Event& ending = ready_.emplace_back(started);
    ending.kind = started.kind == Kind::send ? Kind::send_done : Kind::collective_end;
    ending.origin = started.at;
    ending.at = at;
  }

  void cancel(const RankState& rank, const Event& started) {
    ready_.back().kind = Kind::cancelled;
    if (started.kind != Kind::send) return;
    if (started.message != 0 && !channels_.withdraw(channel_of(rank, started), started.message)) return;
    first_ends_.erase(started.message);
    --totals_.sends;
  }

  Times times_;
  std::vector<ThreadState> threads_;
  std::unordered_map<int, RankState> ranks_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  /// The thread that also has the next event, if any. It then bypasses the queue.
  std::uint32_t current_ = kNowhere;
  Nanoseconds now_ = 0;
  std::uint64_t last_serial_ = 0;

  Channels channels_;
  /// The channels on which the trace has no further send.
  std::set<Channel> spent_;
  /// By message number: the end that came first, and the thread whose receive waits for the send.
  std::unordered_map<std::uint64_t, Moment> first_ends_;
  std::map<std::uint64_t, std::uint32_t> waiting_;

  std::vector<Event> ready_;
  std::size_t taken_ = 0;
  Totals totals_;
};

Timeline::Timeline(const Trace& trace, Times times) : engine_(std::make_unique<Engine>(trace, times)) {}

Timeline::~Timeline() = default;

const Event* Timeline::next() { return engine_->next(); }

const Timeline::Totals& Timeline::totals() const { return engine_->totals(); }

}  // namespace taushim::trace
