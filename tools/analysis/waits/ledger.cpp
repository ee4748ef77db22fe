#include "tools/analysis/waits/ledger.hpp"

#include <algorithm>
#include <cmath>

#include "tools/analysis/waits/hashing.hpp"

namespace taushim {

void Stall::extend(const Stall& later) {
  const double busy =
      share * static_cast<double>(end - begin) + later.share * static_cast<double>(later.end - later.begin);
  end = later.end;
  if (end != begin) share = busy / static_cast<double>(end - begin);
}

void BlockedCall::depends_on(WaitKind kind, const Arrival& arrival) {
  if (!arrival.is_known()) return;
  if (kind == WaitKind::late_receiver) {
    // A send that ended before its receive began was buffered.
    if (arrival.time <= call.end && arrival.order() > receiver.order()) receiver = arrival;
  } else if (std::pair(arrival.order(), kind) > std::pair(needed.order(), kind_of_need)) {
    needed = arrival;
    kind_of_need = kind;
  }
}

std::size_t WaitLedger::KeyHash::operator()(const Key& key) const noexcept {
  return hash_of(key.rank, key.site, key.kind, key.late_rank, key.cause.after, key.cause.before);
}

// Each instant of the call is blamed once: on the latest sender until it arrives, and then on the receiver.
void WaitLedger::settle(const BlockedCall& blocked) {
  const bool has_prelude = blocked.prelude.site != kNoSite;
  const Arrival& latest = blocked.receiver.time > blocked.needed.time ? blocked.receiver : blocked.needed;
  if (latest.time <= (has_prelude ? blocked.prelude.begin : blocked.call.begin)) return;
  // Only an arrival that lies strictly before the call's end cannot in turn depend on the call.
  if (blocked.point.steps != 0 && latest.time < blocked.call.end)
    path_.redirect(blocked.point, latest.point, blocked.call.end - latest.time);

  const auto charge_both = [&](const Stall& stall) {
    charge(blocked.point.rank, stall, 0, blocked.kind_of_need, blocked.needed);
    charge(blocked.point.rank, stall, blocked.needed.time, WaitKind::late_receiver, blocked.receiver);
  };
  if (has_prelude) charge_both(blocked.prelude);
  charge_both(blocked.call);
}

void WaitLedger::charge(int rank, const Stall& stall, trace::Nanoseconds from, WaitKind kind,
                        const Arrival& late) {
  const trace::Nanoseconds begin = std::max(stall.begin, from);
  const trace::Nanoseconds end = std::min(stall.end, late.time);
  if (end <= begin) return;
  const History::Span cause = late.history.longest_since(begin);
  Sums& sums = sums_[{rank, stall.site, kind, late.point.rank, cause.activity}];
  sums.waited +=
      stall.share >= 1
          ? end - begin
          : static_cast<trace::Nanoseconds>(std::round(static_cast<double>(end - begin) * stall.share));
  sums.in_cause += cause.end - cause.begin;
  ++sums.count;
}

std::vector<Wait> WaitLedger::waits() const {
  std::vector<Wait> all;
  all.reserve(sums_.size());
  for (const auto& [key, sums] : sums_) {
    all.push_back({key.kind, key.rank, key.site, key.late_rank, key.cause,
                   static_cast<double>(sums.waited) / 1e9, sums.count,
                   static_cast<double>(sums.in_cause) / 1e9});
  }
  return all;
}

}  // namespace taushim
