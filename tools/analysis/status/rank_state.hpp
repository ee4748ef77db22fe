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
  /// Of both groups, for an intercommunicator.
  int members = 0;
  int peer = kAny;
  int tag = kAny;
  /// `peer` in MPI_COMM_WORLD, where known.
  std::optional<int> world_peer;
  /// Which of the communicator's collectives, counting from 1.
  std::uint64_t number = 0;
  /// The call is itself the operation, and not a wait for its request.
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
  /// Some of a Wait or Test call's may be complete already.
  std::vector<Wait> waits;
  std::uint32_t unlisted_waits = 0;
  /// While it is outside MPI and busy with a file: which, and for how long.
  std::optional<FileCallData> file_call;
  double file_seconds = 0;
};

struct RankState {
  int rank = 0;
  Presence presence = Presence::unknown;
  /// The error that reading its file gave, if any.
  std::string read_error;
  /// Its file could not grow, so it may not tell of the present.
  bool lacks_later_records = false;
  std::string host;
  format::Process process{};
  double known_until = 0;
  /// How long ago that was.
  double silence = 0;
  /// Those that have not ended.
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
  /// The largest that was ever sent to it.
  std::uint64_t largest_message = 0;
};

/// All that one rank's data says at `now`, which is not before its last known time. Presence, places and what
/// needs other ranks' data are left out. `earlier` is a look at the same rank some seconds before, or null.
RankState state_of(const RankData& data, Ticks now, const RankState* earlier);

/// What one thread's activity is about.
ThreadState state_of(const RankData& data, const ThreadActivity& activity);

/// Gives each thread its place. Names that `symbols` lacks are looked up, and added.
void name_places(RankState& rank, SymbolTable& symbols, const FindNames& find_names);

}  // namespace taushim::status
