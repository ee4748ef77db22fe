#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <string>
#include <vector>

#include "core/format/call_kinds.hpp"
#include "tools/analysis/trace/timeline_state.hpp"
#include "tools/analysis/waits/collectives.hpp"
#include "tools/analysis/waits/messages.hpp"

namespace taushim {

/// What the replays of one process's ranks have in common.
struct ReplayContext {
  struct Site {
    /// The site's number in the roster. The application's timers have `kNoSite`.
    std::uint32_t id = kNoSite;
    CallShape shape = CallShape::local;
    bool is_blocking_probe = false;
    bool starts_or_ends = false;
    bool finalizes = false;
    /// In a job that uses only MPI sessions, taushim ends its roll call after the first kind of call and
    /// merges its results before the second. That time is not the application's.
    bool may_open_job = false;
    bool may_close_job = false;
  };
  struct Communicator {
    /// The same in every process.
    std::uint64_t id = 0;
    /// The number of members that have events.
    std::uint32_t members = 0;
  };

  ReplayContext(const trace::Trace& own, const Roster& all, Team& team);

  const trace::Trace& share;
  const Roster& roster;
  /// Both are indexed as in `share`.
  std::vector<Site> sites;
  std::vector<Communicator> communicators;

  CriticalPath path;
  WaitLedger ledger{path};
  MessageMatcher messages;
  CollectiveMatcher collectives;
  /// Nonblocking operations that have begun.
  Slots<Arrival> posted;
  Slots<MemberNote> joined;
};

/// Goes through one rank's events, and tells the matchers what it sent, received and took part in. It needs
/// nothing from other ranks, so ranks can be replayed in any order and on any process.
class RankReplay {
 public:
  /// The rank's threads are `count` locations of the context's share. Events after `horizon` are left out.
  RankReplay(ReplayContext& context, std::uint32_t first, std::uint32_t count, trace::Nanoseconds horizon);
  RankReplay(const RankReplay&) = delete;
  RankReplay& operator=(const RankReplay&) = delete;

  /// Replays until this rank is about `lead` events past `reached`, the time of the slowest rank's replay.
  void run(trace::Nanoseconds reached, std::size_t lead);
  /// The time of the next event; `UINT64_MAX` when none is left.
  [[nodiscard]] trace::Nanoseconds time() const { return turns_.empty() ? UINT64_MAX : turns_.top().first; }

  /// The rank's latest entry into an MPI call. Calls after MPI_Finalize do not count.
  [[nodiscard]] const Arrival& last_entry() const { return last_entry_; }
  /// One for each thread whose events ended early.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// A send or a collective between its start and its end.
  struct Operation {
    trace::Kind kind;
    Slot slot;
  };
  struct Calls {
    History history;
    bool has_finalized = false;
    bool may_have_opened_job = false;
    std::uint32_t depth = 0;
    std::uint32_t last_site = kNoSite;
    trace::Nanoseconds last_left = 0;
    /// If the call in progress is a run of polls: the time inside them.
    std::optional<trace::Nanoseconds> in_polls;
    Stall prelude;
    Slot blocked = kNoSlot;
    /// The blocking operations of the call in progress, which end when it returns.
    std::vector<Operation> operations;
  };
  using Turn = std::pair<trace::Nanoseconds, std::uint32_t>;

  void run_events(std::size_t count);
  bool advance(std::uint32_t thread);
  void replay(trace::ThreadState& thread);
  void finish();

  [[nodiscard]] PathPoint point_of(std::uint32_t thread) const;
  [[nodiscard]] Arrival arrival_at(const trace::Moment& at) const;
  [[nodiscard]] Route route_of(const trace::Event& event) const;
  Slot hold_call(const trace::Moment& at);

  trace::Nanoseconds computing_before(const trace::Moment& at);
  void enter(const trace::Moment& at);
  void leave(const trace::Moment& at);
  void begin(trace::Event& event);
  Slot begin_collective(const trace::Event& event);
  void end_operation(Operation operation, const trace::Moment& at);
  void receive(trace::ThreadState& thread);
  void end_request(trace::Request& request, const trace::Event& event);
  void abandon(const trace::Request& request);

  ReplayContext& context_;
  std::uint32_t first_location_;
  trace::Nanoseconds horizon_;
  trace::Nanoseconds init_end_;
  /// The time that taushim spent starting and ending, and that has yet to be subtracted from computing.
  trace::Nanoseconds own_work_;
  trace::RankState rank_;
  /// Both are indexed by thread. `advance` puts that index into each event's `location`.
  std::vector<trace::ThreadState> threads_;
  std::vector<Calls> calls_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  std::uint64_t last_serial_ = 0;
  /// The times at which the latest batches of events ended.
  std::vector<trace::Nanoseconds> batch_ends_;
  Arrival last_entry_;
  std::vector<std::string> warnings_;
};

}  // namespace taushim
