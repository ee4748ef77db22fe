#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "tools/analysis/waits/ledger.hpp"
#include "tools/analysis/waits/mail.hpp"

namespace taushim {

/// Whose arrival a member of a collective depends on.
enum class Awaited : std::uint8_t {
  nobody,
  everyone,
  /// The trace does not say which members it needs, but they all arrived before its call returned.
  those_before_its_end,
  root,
};

/// One rank's part in one collective.
struct MemberNote {
  static constexpr unsigned kKind = 0;
  /// These three are the same on every member: the communicator, the number of earlier collectives on it, and
  /// the number of its members that have events.
  std::uint64_t communicator = 0;
  std::uint64_t instance = 0;
  std::uint32_t members = 0;
  bool is_root = false;
  Awaited awaited = Awaited::nobody;
  WaitKind kind = WaitKind::all_to_all;
  /// The call that completed the collective, and when. Unless the member awaits nobody, the note keeps that
  /// call open in the ledger until the answer comes.
  Slot call = kNoSlot;
  trace::Nanoseconds end = 0;
  Arrival arrival;
};
TAUSHIM_FIELDS(MemberNote, communicator, instance, members, is_root, awaited, kind, call, end, arrival)

/// The answer to a member that awaits somebody. The arrival is unknown if the trace lacks it.
struct AwaitedNote {
  static constexpr unsigned kKind = 1;
  Slot call = kNoSlot;
  WaitKind kind = WaitKind::all_to_all;
  Arrival arrival;
};
TAUSHIM_FIELDS(AwaitedNote, call, kind, arrival)

/// Collects the notes of each collective's members, and tells each member whose arrival it depended on. A
/// hash picks a host rank for each collective, whose process does this, so the processes share the work.
class CollectiveMatcher {
 public:
  CollectiveMatcher(const Roster& roster, Team& team, WaitLedger& ledger)
      : roster_(roster), ledger_(ledger), mail_(roster, team) {}

  void join(MemberNote&& member);

  /// Both are collective. Call `advance` once every rank has been replayed up to `reached`.
  void advance(trace::Nanoseconds reached);
  void finish();

  void accept(MemberNote&& note);
  void accept(const AwaitedNote& note);

 private:
  using Key = std::pair<std::uint64_t, std::uint64_t>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept;
  };
  using Meetings = std::unordered_map<Key, std::vector<MemberNote>, KeyHash>;

  [[nodiscard]] int host_of(const MemberNote& member) const;
  void answer(std::vector<MemberNote>& members);
  void give_up_oldest(Meetings& meetings, trace::Nanoseconds reached);

  const Roster& roster_;
  WaitLedger& ledger_;
  Mail mail_;
  /// The collectives that still lack a member's note, by host rank.
  std::unordered_map<int, Meetings> meetings_;
};

}  // namespace taushim
