#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/format/trace/event.hpp"
#include "tools/analysis/trace/requests.hpp"

// Where a timeline stands in each rank, and how it looks ahead from there.
namespace taushim::trace {

struct OpenCall {
  Nanoseconds entered;
  /// The call's position in the order of posting, in case it is a blocking receive.
  std::uint64_t serial;
};

struct RankState;

struct ThreadState {
  std::unique_ptr<Cursor> cursor;
  RankState* rank = nullptr;
  /// The next event, with its recorded time.
  Event head;
  bool has_head = false;
  /// Whether `head` is a receive that has its `message`.
  bool is_numbered = false;
  /// The thread whose send `head` waits for.
  std::uint32_t waits_for = kNowhere;
  Nanoseconds shift = 0;
  std::vector<OpenCall> calls;
  /// The blocking sends and collectives that the current call began. They end when it returns.
  std::vector<Event> endings;
};

struct RankState {
  int number = 0;
  bool has_gaps = false;
  std::span<ThreadState> threads;
  std::size_t running = 0;
  Requests requests;
  std::map<std::uint32_t, std::uint64_t> collectives;
};

/// Calls `visit` for the rank's future events in order, without consuming them, until it returns true.
template <class Visit>
void look_ahead(const RankState& rank, Visit visit) {
  struct Scout {
    const ThreadState* thread;
    Event head;
    std::unique_ptr<Cursor> cursor;
  };
  std::vector<Scout> scouts;
  for (const ThreadState& thread : rank.threads) {
    if (thread.has_head) scouts.push_back({&thread, thread.head, nullptr});
  }
  while (!scouts.empty()) {
    const auto scout = std::min_element(scouts.begin(), scouts.end(),
                                        [](auto& a, auto& b) { return a.head.at.time < b.head.at.time; });
    if (visit(scout->head)) return;
    if (!scout->cursor) scout->cursor = scout->thread->cursor->clone();
    if (scout->cursor->next(scout->head)) {
      scout->head.at.location = scout->thread->head.at.location;
    } else {
      scouts.erase(scout);
    }
  }
}

/// Looks ahead to set the `fate` of the `wanted` receives, and of any others that end before them.
void foresee(RankState& rank, const std::vector<Request*>& wanted);

/// The open request that the event refers to, or null.
inline Request* request_of(RankState& rank, const Event& event) {
  return event.request == 0 ? nullptr : rank.requests.find(event.request, event.at.location);
}

/// The number of the message that the thread's next event receives, or zero. `own` is that event's request.
/// `claim` gives the next number of its channel, and is first called for each receive that was posted before
/// this one and gets a message of the same channel.
template <class Claim>
std::uint64_t number_receive(ThreadState& thread, Request* own, Claim claim) {
  const Event& receive = thread.head;
  RankState& rank = *thread.rank;
  if (receive.peer < 0 || receive.tag < 0) return 0;
  if (own != nullptr && own->message != 0) return own->message;
  const bool is_in_call = receive.request == 0 && receive.at.site != 0 && !thread.calls.empty();
  const std::uint64_t serial = own != nullptr ? own->serial
                               : is_in_call   ? thread.calls.back().serial
                                              : UINT64_MAX;
  const std::vector<Request*> rivals = rank.requests.rivals_of(receive, serial);
  if (!rivals.empty()) foresee(rank, rivals);
  for (Request* const rival : rivals) {
    const bool receives = rival->fate == Request::Fate::receives;
    const bool is_ahead = receives && rival->source == receive.peer && rival->tag == receive.tag;
    if (is_ahead) rival->message = claim();
    if (is_ahead || !receives) rank.requests.unlist_receive(*rival);
  }
  if (own != nullptr) rank.requests.unlist_receive(*own);
  return claim();
}

}  // namespace taushim::trace
