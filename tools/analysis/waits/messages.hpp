#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>
#include <vector>

#include "tools/analysis/waits/ledger.hpp"
#include "tools/analysis/waits/mail.hpp"

namespace taushim {

/// Identifies messages that MPI must deliver in order. Every process has the same number for the
/// communicator.
struct Route {
  int sender = 0;
  int receiver = 0;
  int tag = 0;
  std::uint64_t communicator = 0;
  bool operator==(const Route&) const = default;
};
TAUSHIM_FIELDS(Route, sender, receiver, tag, communicator)

struct SendNote {
  static constexpr unsigned kKind = 0;
  Route route;
  Slot send = kNoSlot;
  /// Whether calls are missing from the sender's events.
  bool has_gaps = false;
  Arrival arrival;
};
TAUSHIM_FIELDS(SendNote, route, send, has_gaps, arrival)

struct CancelNote {
  static constexpr unsigned kKind = 1;
  Route route;
  Slot send = kNoSlot;
  trace::Nanoseconds sent = 0;
  trace::Nanoseconds cancelled = 0;
};
TAUSHIM_FIELDS(CancelNote, route, send, sent, cancelled)

/// The answer to each `SendNote`. The arrivals are unknown if the trace lacks the receive.
struct ReceiveNote {
  static constexpr unsigned kKind = 2;
  Slot send = kNoSlot;
  Arrival posted;
  /// The arrival at the call that completed a nonblocking receive. If the library makes no asynchronous
  /// progress, a large send waits for that call.
  Arrival progress;
};
TAUSHIM_FIELDS(ReceiveNote, send, posted, progress)

/// Pairs sends with receives, on the receiver's process, and tells the calls at both ends whom they depended
/// on. The pairs are those of `Timeline`, whichever end is replayed first.
class MessageMatcher {
 public:
  MessageMatcher(const trace::Trace& share, const Roster& roster, Team& team, WaitLedger& ledger);

  /// Pass the result to `end_send` or `cancel_send`.
  Slot begin_send(const Route& route, bool has_gaps, Arrival arrival);
  /// Takes over one reference to the ledger's `call`, which may be `kNoSlot`.
  void end_send(Slot send, Slot call);
  void cancel_send(Slot send, const Route& route, trace::Nanoseconds sent, trace::Nanoseconds now);

  /// Call this in the order in which the receives were posted, and pass the result to `end_receive`.
  Slot begin_receive(const Route& route, trace::Nanoseconds now);
  /// Takes over one reference to the ledger's `call`, which may be `kNoSlot`.
  void end_receive(Slot receive, Slot call, Arrival posted, Arrival progress);

  /// Both are collective. Call `advance` once every rank has been replayed up to `reached`.
  void advance(trace::Nanoseconds reached);
  void finish();

  void accept(SendNote&& note);
  void accept(const CancelNote& note);
  void accept(ReceiveNote&& note);

 private:
  struct Send {
    Slot call = kNoSlot;
    /// Set by whichever comes first, `end_send` or the receiver's answer. The second finishes the send.
    bool is_half_done = false;
    Arrival posted;
    Arrival progress;
  };
  struct Receive {
    Route route;
    trace::Nanoseconds time = 0;
    Slot call = kNoSlot;
    Slot send = kNoSlot;
    /// Set by whichever comes first, `end_receive` or the matching send. The second finishes the receive.
    bool is_half_done = false;
    Arrival sent;
    Arrival posted;
    Arrival progress;
  };
  struct UnpairedSend {
    Slot send;
    bool has_gaps;
    Arrival arrival;
    trace::Nanoseconds cancelled = UINT64_MAX;
  };
  /// Only one of the lists has entries.
  struct Queue {
    std::list<UnpairedSend> sends;
    std::list<Slot> receives;
    /// The sends that were dropped unmatched, minus the receives. If their partners turn up later, those are
    /// dropped too, so that the pairs after them stay right.
    std::int64_t sends_given_up = 0;
  };
  struct RouteHash {
    std::size_t operator()(const Route& route) const noexcept;
  };
  /// The queues of one receiver.
  struct Queues {
    std::unordered_map<Route, Queue, RouteHash> by_route;
    /// The number of entries in all queues, and the numbers of entries and of queues at which `tidy` acts.
    std::size_t unpaired = 0;
    std::size_t most_unpaired = 0;
    std::size_t most_queues = 0;
  };

  Queues& queues_of(int receiver) { return queues_[static_cast<std::size_t>(receiver - first_receiver_)]; }
  void enqueue(Slot receive);
  void pair_heads(const Route& route, Queue& queue, Queues& queues);
  void finish_receive_half(Slot receive);
  void finish_send_half(Slot send);
  void tidy(Queues& queues, trace::Nanoseconds reached);
  void give_up_until(Queues& queues, trace::Nanoseconds time);

  WaitLedger& ledger_;
  Mail mail_;
  Slots<Send> sends_;
  Slots<Receive> receives_;
  /// A receive joins its queue only when every send that was cancelled before it is known.
  std::vector<Slot> new_receives_;
  /// By receiver, from `first_receiver_`.
  std::vector<Queues> queues_;
  int first_receiver_;
};

}  // namespace taushim
