#pragma once

#include <cstdint>

#include "wrappers/library.hpp"
#include "wrappers/rank_map.hpp"

namespace taushim {

/// What the rules need to know of a communicator.
struct Communicator {
  /// Maps peers to world ranks. Null until `ranks_of` is called, unless tracing.
  const RankMap* peers = nullptr;
  /// Null if there was no room.
  format::Communicator* record = nullptr;
  /// The id that the journal uses.
  std::uint32_t id = 0;
  int rank = 0;
  int size = 0;
  /// The size of the remote group in an intercommunicator, else `size`.
  int peer_count = 0;
  bool is_inter = false;
  int sources = 0;
  int destinations = 0;
  /// A bit for each neighbour that is MPI_PROC_NULL, at the edge of a Cartesian grid.
  std::uint64_t absent_neighbours = 0;

  /// Returns the collective's number. MPI lets one thread at a time start one.
  [[nodiscard]] std::uint32_t count_collective() const {
    return record != nullptr ? static_cast<std::uint32_t>(++record->collectives) : 0;
  }

  [[nodiscard]] int world_rank(int member) const {
    return peers != nullptr ? peers->world_rank(member) : journal::kNoRank;
  }
};

namespace communicators {

extern Communicator world;

void begin(int rank, int size, bool is_tracing);

/// Takes ownership of `group`, which holds every process of the job in rank order. It replaces the previous
/// group, which must not outlive the session that it came from.
void use_group(MPI_Group group) noexcept;
/// Frees all our MPI objects and forgets every communicator. They are invalid once MPI is started again, and
/// a strict session refuses to end while they live.
void release() noexcept;

/// Whether `group` is the whole job, in rank order.
bool is_whole_job(MPI_Group group) noexcept;
/// Marks one communicator as the anchor. Freeing it clears the mark, since its handle may be reused.
void set_anchor(MPI_Comm comm) noexcept;
bool is_anchor(MPI_Comm comm) noexcept;
/// Whether the application has a communicator besides `comm` that it made itself.
bool has_other_than(MPI_Comm comm) noexcept;

/// MPI_COMM_NULL_COPY_FN, which in Open MPI is a symbol of the library.
int do_not_copy(MPI_Comm comm, int keyval, void* state, void* in, void* out, int* copy) noexcept;

// These give a new communicator a key on which all its members agree without a message.

/// For a call that is collective over `parent`. `made` is null on a process that is left out. `is_ready` is
/// false for MPI_Comm_idup, whose result must not be queried yet.
void note_child(MPI_Comm parent, MPI_Comm made, bool is_ready) noexcept;
/// For a call in which only the members of `made` took part.
void note_assembled(MPI_Comm made) noexcept;

const Communicator& look_up(MPI_Comm comm, bool with_ranks) noexcept;

}  // namespace communicators

/// `comm` must be valid. The result lasts until this thread's next lookup.
inline const Communicator& facts_of(MPI_Comm comm) {
  return comm == mpi.world ? communicators::world : communicators::look_up(comm, false);
}

/// As `facts_of`, with `peers`. Translating a group is costly, so it waits for the first message.
inline const Communicator& ranks_of(MPI_Comm comm) {
  return comm == mpi.world ? communicators::world : communicators::look_up(comm, true);
}

}  // namespace taushim
