#include "core/runtime/messages/clock_sync.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/runtime/messages/exchange.hpp"

namespace taushim {
namespace {

// The parent's reading lies between the child's two, which bounds the offset whatever the delays were.
std::int64_t measure_against_parent(Transport& peers, const std::function<std::int64_t()>& now) {
  constexpr int kFewestTrips = 4, kMostTrips = 32;
  constexpr std::int64_t kPatience = 5'000'000;
  const int parent = tree::parent_of(peers.rank());
  const auto parents_offset = number_in<std::int64_t>(peers.receive(parent));
  std::int64_t least = std::numeric_limits<std::int64_t>::min(),
               most = std::numeric_limits<std::int64_t>::max();
  const std::int64_t began = now();
  bool is_measured = false;
  for (int trip = 0; trip < kFewestTrips || (trip < kMostTrips && now() - began < kPatience); ++trip) {
    const std::int64_t asked = now();
    peers.send(parent, "?");
    const auto theirs = number_in<std::int64_t>(peers.receive(parent));
    if (theirs == 0) continue;
    least = std::max(least, theirs - now());
    most = std::min(most, theirs - asked);
    is_measured = true;
  }
  peers.send(parent, "");
  // Ranks of one node share their clock, and noise must not set them apart.
  const bool may_be_same = !is_measured || (least <= 0 && most >= 0);
  return parents_offset + (may_be_same ? 0 : least + (most - least) / 2);
}

}  // namespace

std::int64_t measure_clock_offset(Transport& peers, const std::function<std::int64_t()>& now) noexcept {
  const std::int64_t offset = peers.rank() == 0 ? 0 : measure_against_parent(peers, now);
  std::array<int, 32> children{};
  std::size_t count = 0;
  tree::for_each_child(peers, [&](int child) { children[count++] = child; });
  // The farthest child has the most ranks below it, so it goes first.
  while (count != 0) {
    const int child = children[--count];
    peers.send(child, format::bytes_of(offset));
    while (!peers.receive(child).empty()) peers.send(child, format::bytes_of(now()));
  }
  return offset;
}

}  // namespace taushim
