#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>
#include <vector>

#include "tools/analysis/waits/ledger.hpp"
#include "tools/analysis/waits/mail.hpp"

namespace taushim {

/// Messages that may not overtake each other. Every process has the same number for the communicator.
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
  /// At the call that completed a nonblocking receive. Without progress in the background, a large message
  /// waits for that.
  Arrival progress;
};
TAUSHIM_FIELDS(ReceiveNote, send, posted, progress)

/// Pairs sends with receives, on the receiver's process, and tells the calls at both ends whom they depended
/// on. The pairs are those of `Timeline`, whichever end is replayed first.
class MessageMatcher {
 public:
  MessageMatcher(const trace::Trace& share, const Roster& roster, Team& team, WaitLedger& ledger);

  /// Each send must come to `end_send` or `cancel_send`.
  Slot begin_send(const Route& route, bool has_gaps, Arrival arrival);
  /// Takes over a hold on `call`, which may be `kNoSlot`.
  void end_send(Slot send, Slot call);
  void cancel_send(Slot send, const Route& route, trace::Nanoseconds sent, trace::Nanoseconds now);

  /// In the order of posting. Each receive must come to `end_receive`.
  Slot begin_receive(const Route& route, trace::Nanoseconds now);
  /// Takes over a hold on `call`, which may be `kNoSlot`.
  void end_receive(Slot receive, Slot call, Arrival posted, Arrival progress);

  /// All processes call these together: the first when all ranks have been replayed up to `reached`.
  void advance(trace::Nanoseconds reached);
  void finish();

  void accept(SendNote&& note);
  void accept(const CancelNote& note);
  void accept(ReceiveNote&& note);

 private:
  struct Send {
    Slot call = kNoSlot;
    /// Whether one of its end and its answer has come.
    bool is_half_done = false;
    Arrival posted;
    Arrival progress;
  };
  struct Receive {
    Route route;
    trace::Nanoseconds time = 0;
    Slot call = kNoSlot;
    Slot send = kNoSlot;
    /// Whether one of its end and its send has come.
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
    /// Sends that were given up, less such receives. Their other ends must pair with nothing.
    std::int64_t sends_given_up = 0;
  };
  struct RouteHash {
    std::size_t operator()(const Route& route) const noexcept;
  };
  /// Those of one receiver.
  struct Queues {
    std::unordered_map<Route, Queue, RouteHash> by_route;
    /// The entries of their lists, and the numbers of those and of queues at which to tidy up.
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
