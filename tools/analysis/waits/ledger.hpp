#pragma once

#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "tools/analysis/waits/critical_path.hpp"
#include "tools/analysis/waits/history.hpp"
#include "tools/analysis/waits/slots.hpp"

namespace taushim {

/// The moment at which a rank entered a send, a receive or a collective, and what it did before.
struct Arrival {
  PathPoint point;
  trace::Nanoseconds time = 0;
  History history;

  [[nodiscard]] bool is_known() const { return point.rank != kUnknownRank; }
  /// The sort key. It breaks ties in time, so that the order in which they are seen does not matter.
  [[nodiscard]] auto order() const { return std::tie(time, point.rank, point.location, point.steps); }
};
TAUSHIM_FIELDS(Arrival, point, time, history)

/// A stretch of time in which a thread could not go on.
struct Stall {
  std::uint32_t site = kNoSite;
  trace::Nanoseconds begin = 0;
  trace::Nanoseconds end = 0;
  /// The share of that time spent inside MPI. It is below 1 for a series of polls.
  double share = 1;

  void extend(const Stall& later);
};

/// A call that completed operations, and the latest arrivals that they depended on.
struct BlockedCall {
  /// The point just after the call, set when the call ends. `steps` stays 0 if the call is not a step of the
  /// critical path, as a nested call is not.
  PathPoint point;
  Stall call;
  /// The probe or the polls that led up to the call. Its site is `kNoSite` if there were none.
  Stall prelude;
  /// The latest arrival of a rank whose data the call needs.
  Arrival needed;
  /// The latest arrival of a receiver, which holds up a sender only if the library does not buffer the data.
  Arrival receiver;
  WaitKind kind_of_need = WaitKind::late_sender;
  /// A reference count: one for the thread until the call ends, and one for each operation not yet matched.
  std::uint32_t holders = 1;

  /// Updates `receiver` if the kind is `late_receiver`, and otherwise `needed`. Ignores an unknown arrival.
  void depends_on(WaitKind kind, const Arrival& arrival);
};

/// Sums blocked calls into waits. Its size depends on the program's sites and peers, not on its length. The
/// sums are of whole nanoseconds, so they are the same in any order.
class WaitLedger {
 public:
  explicit WaitLedger(CriticalPath& path) : path_(path) {}

  Slot open(BlockedCall&& call) { return calls_.add(std::move(call)); }
  BlockedCall& operator[](Slot call) { return calls_[call]; }
  /// Drops one reference. The last one adds the call's waits to the sums. Accepts `kNoSlot`.
  void release(Slot call) {
    if (call != kNoSlot && --calls_[call].holders == 0) settle(calls_.take(call));
  }

  /// In no order.
  [[nodiscard]] std::vector<Wait> waits() const;

 private:
  struct Key {
    int rank;
    std::uint32_t site;
    WaitKind kind;
    int late_rank;
    Activity cause;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept;
  };
  struct Sums {
    trace::Nanoseconds waited = 0;
    trace::Nanoseconds in_cause = 0;
    std::uint64_t count = 0;
  };

  void settle(const BlockedCall& blocked);
  void charge(int rank, const Stall& stall, trace::Nanoseconds from, WaitKind kind, const Arrival& late);

  CriticalPath& path_;
  Slots<BlockedCall> calls_;
  std::unordered_map<Key, Sums, KeyHash> sums_;
};

}  // namespace taushim
