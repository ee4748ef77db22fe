#include "tools/analysis/waits/ledger.hpp"

#include <algorithm>

namespace taushim {

void Stall::extend(const Stall& later) {
  const double busy =
      share * static_cast<double>(end - begin) + later.share * static_cast<double>(later.end - later.begin);
  end = later.end;
  if (end != begin) share = busy / static_cast<double>(end - begin);
}

void BlockedCall::needs(WaitKind kind, const Arrival& arrival) {
  if (!needed || arrival.time > needed->arrival.time) needed = {kind, arrival};
}

void BlockedCall::sends_to(const Arrival& arrival) {
  // A send that ended before its receive began was buffered.
  if (arrival.time > call.end) return;
  if (!receiver || arrival.time > receiver->arrival.time) receiver = {WaitKind::late_receiver, arrival};
}

void WaitLedger::settle(const BlockedCall& blocked) {
  const Arrival* latest = blocked.needed ? &blocked.needed->arrival : nullptr;
  if (blocked.receiver && (latest == nullptr || blocked.receiver->arrival.time > latest->time))
    latest = &blocked.receiver->arrival;
  // Only an arrival that lies strictly before the call's end cannot in turn depend on the call.
  if (latest != nullptr && latest->time > (blocked.prelude ? blocked.prelude->begin : blocked.call.begin) &&
      latest->time < blocked.call.end)
    blocked.path.redirect(latest->path, blocked.call.end - latest->time);

  for (const std::optional<Stall>& stall : {blocked.prelude, std::optional(blocked.call)}) {
    if (!stall) continue;
    if (blocked.needed) charge(blocked.rank, *stall, 0, *blocked.needed);
    if (blocked.receiver)
      charge(blocked.rank, *stall, blocked.needed ? blocked.needed->arrival.time : 0, *blocked.receiver);
  }
}

void WaitLedger::charge(int rank, const Stall& stall, trace::Nanoseconds from,
                        const BlockedCall::Dependency& late) {
  const trace::Nanoseconds begin = std::max(stall.begin, from);
  const trace::Nanoseconds end = std::min(stall.end, late.arrival.time);
  if (end <= begin) return;
  const History::Span cause = late.arrival.history.longest_since(begin);
  const Wait fresh{late.kind, rank, stall.site, late.arrival.rank, cause.activity};
  Wait& wait = waits_.try_emplace({rank, stall.site, late.kind, late.arrival.rank, cause.activity}, fresh)
                   .first->second;
  wait.seconds += static_cast<double>(end - begin) * stall.share / 1e9;
  wait.cause_seconds += static_cast<double>(cause.end - cause.begin) / 1e9;
  ++wait.count;
}

std::vector<Wait> WaitLedger::waits() const {
  std::vector<Wait> all;
  all.reserve(waits_.size());
  for (const auto& [key, wait] : waits_) all.push_back(wait);
  return all;
}

}  // namespace taushim
