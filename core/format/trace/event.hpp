#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace taushim::trace {

/// Since the Unix epoch, on rank 0's clock.
using Nanoseconds = std::uint64_t;

constexpr std::uint32_t kNowhere = UINT32_MAX;
constexpr std::int32_t kNoRank = -1;

/// Where and when something happened.
struct Moment {
  /// An index into `Trace::locations`.
  std::uint32_t location = kNowhere;
  /// The call that it happened in: an index into `Trace::sites`, or zero if that call was not recorded.
  std::uint32_t site = 0;
  /// When that call began; the same as `time` if there is none.
  Nanoseconds entered = 0;
  Nanoseconds time = 0;

  [[nodiscard]] bool is_known() const { return location != kNowhere; }
  bool operator==(const Moment&) const = default;
};

/// Events for what a call starts follow its `enter` and have the same time. Events for what it completes come
/// just before its `leave`.
enum class Kind : std::uint8_t {
  enter,
  leave,
  send,            ///< `peer`, `tag`, `communicator`, `sent`, `request`, `message`.
  send_done,       ///< As `send`, plus `origin`. In the sending call, or the wait or test that completes it.
  receive_posted,  ///< A nonblocking receive: `peer` and `tag`, -1 for a wildcard; `communicator`, `request`.
  receive,         ///< `peer`, `tag`, `communicator`, `received`, `request`, `origin`, `message`, `partner`.
  collective_begin,  ///< `communicator`, `instance`, `peer` (the root), `sent`, `received`, `request`.
  collective_end,    ///< As `collective_begin`, plus `origin`. In that call, or the wait or test ending it.
  cancelled,         ///< `request`, `origin`, and a send's `message`.
  transfer,          ///< One-sided or file traffic: `sent`, `received`.
  polls,             ///< The call stands for `count` failed polls, which took `busy` in all.
  counter,           ///< The application's event `counter` has `value`.
  completed,         ///< Only from a cursor: `request` has ended. A timeline gives the specific kind instead.
};

struct Event {
  Kind kind = Kind::enter;
  /// For `enter` and `leave`, `at.site` is the call itself.
  Moment at;
  /// A world rank.
  std::int32_t peer = kNoRank;
  std::int32_t tag = 0;
  /// An index into `Trace::communicators`.
  std::uint32_t communicator = 0;
  /// An index into `Trace::counters`.
  std::uint32_t counter = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  /// Zero if the operation ends with its call. A timeline gives each operation a number of its own.
  std::uint64_t request = 0;
  /// The same at both ends of one message; zero where there can be no other end.
  std::uint64_t message = 0;
  /// How many collectives this rank began on `communicator` before this one. All members agree on it.
  std::uint64_t instance = 0;
  /// The size that TAU reports for a collective, plus one.
  std::uint64_t tau_size_plus_one = 0;
  std::uint64_t count = 0;
  Nanoseconds busy = 0;
  double value = 0;
  /// Where the operation that ends here began: its `send`, `receive_posted` or `collective_begin`, or the
  /// entry of a blocking receive.
  Moment origin;
  /// The other end of the message, if it came earlier in the timeline.
  Moment partner;
};

/// Reads one thread's events as recorded: they nest, and time never runs backwards. Fields that relate events
/// to each other are left for the timeline to fill, and `request` numbers are reused.
class Cursor {
 public:
  virtual ~Cursor() = default;
  /// False at the end.
  virtual bool next(Event& event) = 0;
  /// A cheap copy that continues independently from the same position.
  [[nodiscard]] virtual std::unique_ptr<Cursor> clone() const = 0;
  /// A warning, if the events ended early.
  [[nodiscard]] virtual std::string damage() const { return {}; }
  /// Whether the events ended early because of corrupt bytes, rather than missing ones.
  [[nodiscard]] virtual bool is_corrupt() const { return false; }
};

}  // namespace taushim::trace
