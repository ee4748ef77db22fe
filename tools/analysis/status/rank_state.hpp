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

// What a rank was doing at its last known time. Instants are seconds since the Unix epoch.
namespace taushim::status {

/// The members of an intracommunicator, or of one side of an intercommunicator.
struct GroupId {
  /// Zero if the communicator is unknown.
  std::uint64_t key = 0;
  std::uint32_t side = 0;
  auto operator<=>(const GroupId&) const = default;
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
  auto operator<=>(const Wait&) const = default;  // NOLINT(readability-implicit-bool-conversion)

  [[nodiscard]] bool is_message() const { return what == What::send || what == What::receive; }
};

struct ThreadState : ThreadActivity {
  /// The name and the frame of `site`.
  std::string function;
  std::optional<Frame> address;
  Place place;
  /// The name of `timer_site`.
  std::string timer;
  /// What the call waits for. In a Wait or Test call, some of these may be complete already.
  std::vector<Wait> waits;
  std::uint32_t unlisted_waits = 0;
  /// The file call that the thread is in outside MPI, if any, and how long that has lasted.
  std::optional<FileCallData> file_call;
  double file_seconds = 0;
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
};

/// A rank's state at `now`, which is not before its last known time. It lacks presence, places and all that
/// needs other ranks' data. `earlier` is the same rank's state some seconds before, or null.
RankState state_of(const RankData& data, Ticks now, const RankState* earlier);

/// Adds the call, the peers and the file that a thread's activity refers to.
ThreadState state_of(const RankData& data, const ThreadActivity& activity);

/// Finds the source location of each thread's call. Addresses that `symbols` lacks are looked up and added.
void name_places(RankState& rank, SymbolTable& symbols, const FindNames& find_names);

}  // namespace taushim::status
