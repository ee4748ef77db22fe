#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "tools/analysis/waits/critical_path.hpp"
#include "tools/analysis/waits/history.hpp"

namespace taushim {

/// A rank's coming to a send, a receive or a collective.
struct Arrival {
  int rank = 0;
  trace::Nanoseconds time = 0;
  History history;
  CriticalPath path;
};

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
  struct Dependency {
    WaitKind kind;
    Arrival arrival;
  };

  int rank = 0;
  Stall call;
  /// The probe or the polls that led up to it.
  std::optional<Stall> prelude;
  /// Of data that it cannot end without.
  std::optional<Dependency> needed;
  /// Of a receiver, which holds up a sender only if the library does not buffer the data.
  std::optional<Dependency> receiver;
  /// It ends with this call, once the call has ended.
  CriticalPath path;

  void needs(WaitKind kind, const Arrival& arrival);
  /// Only after the call has ended, or for an arrival that is already past.
  void sends_to(const Arrival& arrival);
};

/// Sums blocked calls into waits. Its size depends on the program's sites and peers, not on its length.
class WaitLedger {
 public:
  /// Each instant of the call is blamed once: on the latest data until that has come, then on a receiver.
  void settle(const BlockedCall& blocked);
  [[nodiscard]] std::vector<Wait> waits() const;

 private:
  void charge(int rank, const Stall& stall, trace::Nanoseconds from, const BlockedCall::Dependency& late);

  std::map<std::tuple<int, std::uint32_t, WaitKind, int, Activity>, Wait> waits_;
};

}  // namespace taushim
