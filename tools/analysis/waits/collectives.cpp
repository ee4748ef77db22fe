#include "tools/analysis/waits/collectives.hpp"

#include <algorithm>

#include "tools/analysis/waits/hashing.hpp"

namespace taushim {
namespace {

bool comes_earlier(const MemberNote& a, const MemberNote& b) { return a.arrival.order() < b.arrival.order(); }

}  // namespace

std::size_t CollectiveMatcher::KeyHash::operator()(const Key& key) const noexcept {
  return hash_of(key.first, key.second);
}

int CollectiveMatcher::host_of(const MemberNote& member) const {
  return roster_.ranks()[hash_of(member.instance, member.communicator) % roster_.ranks().size()];
}

void CollectiveMatcher::join(MemberNote&& member) {
  const int host = host_of(member);
  mail_.post(host, std::move(member), *this);
}

void CollectiveMatcher::accept(MemberNote&& note) {
  Meetings& meetings = meetings_[host_of(note)];
  const auto meeting = meetings.try_emplace({note.communicator, note.instance}).first;
  std::vector<MemberNote>& members = meeting->second;
  if (members.empty()) members.reserve(std::min(note.members, 8U));
  if (members.emplace_back(std::move(note)).members > members.size()) return;
  answer(members);
  meetings.erase(meeting);
}

void CollectiveMatcher::accept(const AwaitedNote& note) {
  ledger_[note.call].depends_on(note.kind, note.arrival);
  ledger_.release(note.call);
}

void CollectiveMatcher::answer(std::vector<MemberNote>& members) {
  if (std::ranges::count(members, Awaited::those_before_its_end, &MemberNote::awaited) != 0)
    std::ranges::sort(members, comes_earlier);
  const Arrival nobody;
  const Arrival* latest = &nobody;
  const Arrival* root = &nobody;
  for (const MemberNote& member : members) {
    if (member.arrival.order() > latest->order()) latest = &member.arrival;
    if (member.is_root && member.arrival.order() > root->order()) root = &member.arrival;
  }
  for (const MemberNote& member : members) {
    if (member.awaited == Awaited::nobody) continue;
    const Arrival* awaited = member.awaited == Awaited::root ? root : latest;
    if (member.awaited == Awaited::those_before_its_end) {
      const auto later = std::ranges::upper_bound(members, member.end, {},
                                                  [](const MemberNote& each) { return each.arrival.time; });
      awaited = later == members.begin() ? &nobody : &std::prev(later)->arrival;
    }
    mail_.post(member.arrival.point.rank, AwaitedNote{member.call, member.kind, *awaited}, *this);
  }
}

void CollectiveMatcher::advance(trace::Nanoseconds reached) {
  mail_.deliver<MemberNote, AwaitedNote>(*this);
  for (auto& [host, meetings] : meetings_) give_up_oldest(meetings, reached);
}

void CollectiveMatcher::finish() {
  for (auto& [host, meetings] : std::exchange(meetings_, {})) {
    for (auto& [key, members] : meetings) answer(members);
  }
  mail_.deliver<AwaitedNote>(*this);
}

// Collectives that lack a member would pile up, so the oldest are answered without it. The limit applies to
// each host rank, so that the result does not depend on the number of processes.
void CollectiveMatcher::give_up_oldest(Meetings& meetings, trace::Nanoseconds reached) {
  const std::size_t most = std::max<std::size_t>((1 << 17) / roster_.ranks().size(), 16);
  if (meetings.size() <= 2 * most) return;
  std::vector<std::pair<trace::Nanoseconds, Key>> by_age;
  for (const auto& [key, members] : meetings) {
    const trace::Nanoseconds begun = std::ranges::min_element(members, comes_earlier)->arrival.time;
    if (begun < reached) by_age.emplace_back(begun, key);
  }
  std::ranges::sort(by_age);
  for (std::size_t i = 0; i + most < by_age.size(); ++i) answer(meetings.extract(by_age[i].second).mapped());
}

}  // namespace taushim
