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
  /// Where a blocking receive stands among the posted ones.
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
  /// The ends of what the current call began and finishes by itself.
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

/// Shows `visit` what the rank has yet to do, in order, until it returns true.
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

/// Finds how the `wanted` receives end, and how any others do that end before them.
void foresee(RankState& rank, const std::vector<Request*>& wanted);

}  // namespace taushim::trace
