#pragma once

#include <cstddef>
#include <cstdint>

// A thread's journal is a series of entries made of protobuf-style varints. The first is
// `site << 4 | type`; docs/formats.md lists what follows for each type.
namespace taushim::journal {

enum class Type : std::uint8_t {
  call,   ///< A whole call: ticks since the previous time, then its duration.
  enter,  ///< The start of a call that has others inside it.
  leave,
  instant,  ///< The time of a call that is itself left out.
  // Details, which belong to the call that ended last, or to the instant before them.
  send,
  receive,
  receive_posted,
  collective,
  transfer,  ///< One-sided or file traffic.
  completed,
  cancelled,
  polls,  ///< The call stands for a run of failed polls, from the start of the first to the end of the last.
  event,  ///< A value of one of the application's events. It follows an instant.
};
constexpr unsigned kTypeBits = 4;
constexpr auto kLastType = Type::event;

/// A peer that is a wildcard or outside MPI_COMM_WORLD, or the root of a collective without one.
constexpr std::int32_t kNoRank = -1;

struct Detail {
  Type type = Type::send;
  /// A world rank: the destination, the source or the root.
  std::int32_t peer = kNoRank;
  /// -1 for a wildcard.
  std::int32_t tag = 0;
  std::uint32_t communicator = 0;
  /// Unique in the process while the request lives; zero for a blocking call.
  std::uint32_t request = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  /// The size that TAU reports for a collective, plus one; zero if it reports none on this rank.
  std::uint64_t tau_size_plus_one = 0;
  /// For a run of failed polls: their number, and the ticks spent inside them.
  std::uint64_t polls = 0;
  std::uint64_t ticks_in_polls = 0;
  /// An event's id, and the bits of its value, which is a double.
  std::uint32_t event = 0;
  std::uint64_t value_bits = 0;

  bool operator==(const Detail&) const = default;
};

/// Calls `visit` on each field that a detail of its type stores, in stored order.
template <class AnyDetail, class Visit>
[[gnu::always_inline]] inline void for_each_field(AnyDetail& detail, Visit visit) {
  const Type type = detail.type;
  if (type == Type::polls || type == Type::event) {
    type == Type::polls ? visit(detail.polls) : visit(detail.event);
    return visit(type == Type::polls ? detail.ticks_in_polls : detail.value_bits);
  }
  visit(detail.request);
  if (type == Type::send || type == Type::receive || type == Type::receive_posted ||
      type == Type::collective) {
    visit(detail.communicator);
    visit(detail.peer);
    type == Type::collective ? visit(detail.tau_size_plus_one) : visit(detail.tag);
  }
  if (type == Type::send || type == Type::collective || type == Type::transfer) visit(detail.sent);
  if (type == Type::receive || type == Type::collective || type == Type::transfer) visit(detail.received);
}

/// Seven varints of ten bytes.
constexpr std::size_t kLongestEntry = 70;

}  // namespace taushim::journal
