#pragma once

#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "tools/analysis/waits/critical_path.hpp"
#include "tools/analysis/waits/history.hpp"
#include "tools/analysis/waits/slots.hpp"

namespace taushim {

/// A rank's coming to a send, a receive or a collective.
struct Arrival {
  PathPoint point;
  trace::Nanoseconds time = 0;
  History history;

  [[nodiscard]] bool is_known() const { return point.rank != kUnknownRank; }
  /// Decides among arrivals at one instant too, so that the order in which they are seen does not matter.
  [[nodiscard]] auto order() const { return std::tie(time, point.rank, point.location, point.steps); }
};
TAUSHIM_FIELDS(Arrival, point, time, history)

/// A stretch of time in which a thread could not go on.
struct Stall {
  std::uint32_t site = kNoSite;
  trace::Nanoseconds begin = 0;
  trace::Nanoseconds end = 0;
  /// The part of it spent in MPI, which is less than all in a run of polls.
  double share = 1;

  void extend(const Stall& later);
};

/// A call that completed operations, and the latest arrivals that they depended on.
struct BlockedCall {
  /// Just after the call, once that has ended. It has no steps if the call is none of its thread's.
  PathPoint point;
  Stall call;
  /// The probe or the polls that led up to it, if it has a site.
  Stall prelude;
  /// Of data that it cannot end without.
  Arrival needed;
  /// Of a receiver, which holds up a sender only if the library does not buffer the data.
  Arrival receiver;
  WaitKind kind_of_need = WaitKind::late_sender;
  /// Its thread until the call ends, and each operation whose other end has yet to come.
  std::uint32_t holders = 1;

  /// `late_receiver` is for a receiver, and any other kind for data that it needs. Ignores an unknown
  /// arrival.
  void depends_on(WaitKind kind, const Arrival& arrival);
};

/// Sums blocked calls into waits. Its size depends on the program's sites and peers, not on its length. The
/// sums are of whole nanoseconds, so they are the same in any order.
class WaitLedger {
 public:
  explicit WaitLedger(CriticalPath& path) : path_(path) {}

  Slot open(BlockedCall&& call) { return calls_.add(std::move(call)); }
  BlockedCall& operator[](Slot call) { return calls_[call]; }
  /// The last holder's release settles the call. Accepts `kNoSlot`.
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
