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
  /// The trace does not say which members it needs, but they all came before it left.
  those_before_its_end,
  root,
};

/// One rank's part in one collective.
struct MemberNote {
  static constexpr unsigned kKind = 0;
  /// The same on every member: the communicator, how many collectives came before on it, and how many of its
  /// members have events.
  std::uint64_t communicator = 0;
  std::uint64_t instance = 0;
  std::uint32_t members = 0;
  bool is_root = false;
  Awaited awaited = Awaited::nobody;
  WaitKind kind = WaitKind::all_to_all;
  /// The call that completed it, and when. The note holds the call, unless it awaits nobody.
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

/// Brings the members of each collective together and tells their calls whom they depended on. The ranks take
/// turns as the meeting place, so that the processes share the work.
class CollectiveMatcher {
 public:
  CollectiveMatcher(const Roster& roster, Team& team, WaitLedger& ledger)
      : roster_(roster), ledger_(ledger), mail_(roster, team) {}

  void join(MemberNote&& member);

  /// All processes call these together: the first when all ranks have been replayed up to `reached`.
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
  /// By the rank that is their host.
  std::unordered_map<int, Meetings> meetings_;
};

}  // namespace taushim
