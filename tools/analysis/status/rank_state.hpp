#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/format/place.hpp"
#include "core/format/process.hpp"
#include "core/format/rank_data.hpp"
#include "core/summary/thread_activity.hpp"
#include "tools/analysis/status/stack_state.hpp"

// What a rank was doing at its last known time. Instants are seconds since the Unix epoch.
namespace taushim::status {

/// The members of an intracommunicator, or of one side of an intercommunicator.
struct GroupId {
  /// Zero if the communicator is unknown.
  std::uint64_t key = 0;
  std::uint32_t side = 0;
  auto operator<=>(const GroupId&) const = default;
};

/// What the members of a collective must agree on, as far as it is known.
struct Arguments {
  /// A rank of the communicator.
  std::optional<int> root;
  std::optional<std::uint32_t> bytes;
  auto operator<=>(const Arguments&) const = default;
};

struct Wait {
  using What = format::WaitTarget::What;
  static constexpr int kAny = format::WaitTarget::kAny;

  What what = What::other;
  /// The group that `peer` is a rank of, and its size.
  GroupId group;
  int group_size = 0;
  /// The communicator's size. For an intercommunicator it counts both groups.
  int members = 0;
  int peer = kAny;
  int tag = kAny;
  /// `peer` in MPI_COMM_WORLD, where known.
  std::optional<int> world_peer;
  /// Which of the communicator's collectives, counting from 1.
  std::uint64_t number = 0;
  /// True if the blocked call is the operation itself, as MPI_Recv is, and not a wait for its request.
  bool is_direct = false;
  Arguments arguments;
  auto operator<=>(const Wait&) const = default;  // NOLINT(readability-implicit-bool-conversion)

  [[nodiscard]] bool is_message() const { return what == What::send || what == What::receive; }
};

/// An MPI function, and where it is called. `place` is empty until `name_place`.
struct CallState {
  std::string function;
  std::optional<Frame> address;
  Place place;

  /// An address that `symbols` lacks is looked up and added.
  void name_place(SymbolTable& symbols, const FindNames& find_names);
};

/// A call that has returned, with what it waited for if that is still known.
struct EndedCall : CallState {
  int rank = 0;
  double time = 0;
  std::optional<Wait> wait;
};

/// The call is that of `site`.
struct ThreadState : ThreadActivity, CallState {
  /// The name of `timer_site`.
  std::string timer;
  /// What the call waits for. In a Wait or Test call, some of these may be complete already.
  std::vector<Wait> waits;
  std::uint32_t unlisted_waits = 0;
  /// The file call that the thread is in outside MPI, if any, and how long that has lasted.
  std::optional<FileCallData> file_call;
  double file_seconds = 0;
  std::optional<StackState> stack;
};

struct DepartureState {
  format::Departure how = format::Departure::exit;
  int code = 0;
  double time = 0;
  std::optional<StackState> stack;
};

/// A limit of zero is unknown, or there is none.
struct Limits {
  /// The ranks of a host share it.
  double memory_bytes = 0;
  double address_space_bytes = 0;
  double cpu_seconds = 0;
  /// When the batch system ends the job, and how long the allocation is.
  double end = 0;
  double seconds = 0;
};

struct RankState {
  int rank = 0;
  Presence presence = Presence::unknown;
  /// The error that reading its file gave, if any.
  std::string read_error;
  /// The rank's data file could not grow, so this state may be out of date.
  bool lacks_later_records = false;
  std::string host;
  format::Process process{};
  double known_until = 0;
  /// Seconds since `known_until`.
  double silence = 0;
  /// The threads that have not ended.
  std::vector<ThreadState> threads;
  std::vector<format::Communicator> communicators;
  /// Whether a thread may call MPI while another is blocked in it.
  bool is_concurrent = true;
  /// Whether a receive that it posted earlier may be open.
  bool may_have_posted = false;
  bool dropped_records = false;
  /// Point-to-point messages that were sent to it and that it has not finished receiving.
  std::uint64_t undelivered_messages = 0;
  std::uint64_t undelivered_bytes = 0;
  /// The size of the largest message that was ever sent to this rank.
  std::uint64_t largest_message = 0;
  /// Where a message was last sent to it, if some have not been received.
  std::optional<EndedCall> last_sent_to;
  /// The rank's last blocking call, if that was a collective.
  std::optional<EndedCall> last_collective;

  /// The threads that have never called MPI.
  std::vector<StackState> other_threads;
  /// Whether it computes for most of its time between polls.
  bool works_between_polls = true;
  /// When the run began, and the longest that a call has taken which did return.
  double began = 0;
  double longest_call = 0;

  /// The rank lived until `known_until`, and at most this much longer if it has died.
  double resolution = 0;
  std::optional<DepartureState> departure;
  /// Only if it failed after MPI_Finalize.
  std::optional<int> exit_status;
  format::Vitals vitals{};
  Limits limits;
  double cpu_seconds = 0;
  bool is_python = false;
  bool has_hydra = false;

  [[nodiscard]] bool is_finalizing() const {
    return !threads.empty() && threads.front().activity == Activity::finalizing;
  }
  [[nodiscard]] bool has_died() const { return presence == Presence::gone && !is_finalizing(); }
  /// A thread that is in MPI, or else the first. Null if it has none.
  [[nodiscard]] const ThreadState* foremost_thread() const;
  [[nodiscard]] bool is_in_mpi() const {
    return !threads.empty() && foremost_thread()->activity != Activity::computing;
  }
  /// The threads that only another thread can wake, and since when all of them have waited.
  [[nodiscard]] std::pair<std::uint32_t, double> parked_threads() const;
};

/// A rank's state at `now`, which is not before its last known time. It lacks presence, places and all that
/// needs other ranks' data. `earlier` is the same rank's state some seconds before, or null.
RankState state_of(const RankData& data, Ticks now, const RankState* earlier);

/// Adds the call, the peers and the file that a thread's activity refers to.
ThreadState state_of(const RankData& data, const ThreadActivity& activity);

/// The call at `site`, which has returned.
EndedCall ended_call(const RankData& data, std::uint32_t site);

inline double epoch_seconds(const RankData& data, Ticks time) {
  return static_cast<double>(data.time.epoch_ns(time)) / 1e9;
}

}  // namespace taushim::status
