#pragma once

#include <bit>
#include <type_traits>

#include "wrappers/datatypes.hpp"
#include "wrappers/operation.hpp"

// Bytes are what a call takes from or puts into the application's buffers, the rank's own share included and
// MPI_IN_PLACE counted as if not in place. An argument that MPI ignores on this rank is never read.
// One rule serves the plain, `v` and `w` forms of a call: its counts and types are one value or an array.
namespace taushim::rules {

/// The counts and types of the sending or the receiving side of a collective.
template <class Counts, class Types>
struct Blocks {
  static constexpr bool kVary = std::is_pointer_v<Counts>;
  Counts counts;
  Types types;

  [[nodiscard]] std::uint64_t one(int index) const {
    if constexpr (!kVary) {
      return bytes_of(counts, types);
    } else if constexpr (std::is_same_v<Types, MPI_Datatype>) {
      return bytes_of(counts[index], types);
    } else {
      return bytes_of(counts[index], types[index]);
    }
  }

  /// The bytes in the first `blocks` blocks, without those whose bit is set in `absent`.
  [[nodiscard]] std::uint64_t all(int blocks, std::uint64_t absent = 0) const {
    if (!kVary && absent == 0) return blocks == 0 ? 0 : static_cast<std::uint64_t>(blocks) * one(0);
    std::uint64_t bytes = 0;
    for (int index = 0; index < blocks; ++index, absent >>= 1) bytes += (absent & 1) != 0 ? 0 : one(index);
    return bytes;
  }

  /// TAU reports one block of a plain call, and the sum of a varying one.
  [[nodiscard]] std::uint64_t for_tau(int blocks, std::uint64_t total) const {
    return kVary || blocks == 0 ? total : total / static_cast<std::uint64_t>(blocks);
  }
};

template <class Counts, class Types>
Blocks(Counts, Types) -> Blocks<Counts, Types>;

// NOLINTNEXTLINE(performance-no-int-to-ptr)
inline bool is_in_place(const void* buffer) { return buffer == MPI_IN_PLACE; }

inline Operation collective_on(const Communicator& facts) {
  return {.parts = Operation::collective,
          .communicator = facts.id,
          .number = facts.count_collective(),
          .communicator_key = facts.record != nullptr ? facts.record->key : 0};
}

/// A rank's role in a rooted collective. In an intercommunicator the root does not count as a member, and the
/// other ranks of its group are neither root nor member.
struct Rooted {
  bool is_root;
  bool is_member;
  Operation operation;

  Rooted(const Communicator& facts, int root)
      : is_root(facts.is_inter ? root == MPI_ROOT : root == facts.rank),
        is_member(root >= 0),
        operation(collective_on(facts)) {
    operation.peer = is_root ? communicators::world.rank : facts.world_rank(root);
  }
};

inline Operation barrier(MPI_Comm comm) { return collective_on(facts_of(comm)); }

inline Operation bcast(MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm) {
  auto [is_root, is_member, operation] = Rooted(facts_of(comm), root);
  if (!is_root && !is_member) return operation;
  const std::uint64_t bytes = bytes_of(count, type);
  is_root ? operation.take(bytes) : operation.fill(bytes);
  operation.report_to_tau(bytes);
  return operation;
}

inline Operation reduce(MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm) {
  auto [is_root, is_member, operation] = Rooted(facts_of(comm), root);
  if (!is_root && !is_member) return operation;
  const std::uint64_t bytes = bytes_of(count, type);
  if (is_member) operation.take(bytes);
  if (is_root) operation.fill(bytes);
  operation.report_to_tau(bytes);
  return operation;
}

inline Operation allreduce(MPI_Count count, MPI_Datatype type, MPI_Comm comm) {
  Operation operation = collective_on(facts_of(comm));
  const std::uint64_t bytes = bytes_of(count, type);
  operation.take(bytes);
  operation.fill(bytes);
  operation.report_to_tau(bytes);
  return operation;
}

inline Operation exscan(MPI_Count count, MPI_Datatype type, MPI_Comm comm) {
  Operation operation = allreduce(count, type, comm);
  if (facts_of(comm).rank == 0) {
    operation.parts &= ~Operation::fills;
    operation.received = 0;
  }
  return operation;
}

template <class Counts>
Operation gather(const void* buffer, MPI_Count count, MPI_Datatype type, Counts root_counts,
                 MPI_Datatype root_type, int root, MPI_Comm comm) {
  const Communicator& facts = facts_of(comm);
  auto [is_root, is_member, operation] = Rooted(facts, root);
  const Blocks at_root{root_counts, root_type};
  if (is_member)
    operation.take(is_root && is_in_place(buffer) ? at_root.one(facts.rank) : bytes_of(count, type));
  if (is_root) {
    operation.fill(at_root.all(facts.peer_count));
    operation.report_to_tau(at_root.for_tau(facts.peer_count, operation.received));
  }
  return operation;
}

template <class Counts>
Operation scatter(Counts root_counts, MPI_Datatype root_type, const void* buffer, MPI_Count count,
                  MPI_Datatype type, int root, MPI_Comm comm) {
  const Communicator& facts = facts_of(comm);
  auto [is_root, is_member, operation] = Rooted(facts, root);
  const Blocks at_root{root_counts, root_type};
  if (is_member)
    operation.fill(is_root && is_in_place(buffer) ? at_root.one(facts.rank) : bytes_of(count, type));
  if (is_root) {
    operation.take(at_root.all(facts.peer_count));
    operation.report_to_tau(at_root.for_tau(facts.peer_count, operation.sent));
  } else if (is_member && !at_root.kVary) {
    operation.report_to_tau(operation.received);
  }
  return operation;
}

template <class Counts>
Operation allgather(const void* buffer, MPI_Count count, MPI_Datatype type, Counts in_counts,
                    MPI_Datatype in_type, MPI_Comm comm) {
  const Communicator& facts = facts_of(comm);
  Operation operation = collective_on(facts);
  const Blocks in{in_counts, in_type};
  operation.take(is_in_place(buffer) ? in.one(facts.rank) : bytes_of(count, type));
  operation.fill(in.all(facts.peer_count));
  operation.report_to_tau(in.for_tau(facts.peer_count, operation.received));
  return operation;
}

template <class Counts, class Types>
Operation alltoall(const void* buffer, Counts out_counts, Types out_types, Counts in_counts, Types in_types,
                   MPI_Comm comm) {
  const Communicator& facts = facts_of(comm);
  Operation operation = collective_on(facts);
  const Blocks in{in_counts, in_types};
  operation.fill(in.all(facts.peer_count));
  operation.take(is_in_place(buffer) ? operation.received
                                     : Blocks{out_counts, out_types}.all(facts.peer_count));
  operation.report_to_tau(in.for_tau(facts.peer_count, operation.sent + operation.received));
  return operation;
}

template <class Counts>
Operation reduce_scatter(Counts counts, MPI_Datatype type, MPI_Comm comm) {
  const Communicator& facts = facts_of(comm);
  Operation operation = collective_on(facts);
  if (facts.size == 0) return operation;
  const Blocks blocks{counts, type};
  operation.take(blocks.all(facts.size));
  operation.fill(blocks.one(facts.rank));
  operation.report_to_tau(blocks.one(0));
  return operation;
}

template <class Counts>
Operation neighbor_allgather(MPI_Count count, MPI_Datatype type, Counts in_counts, MPI_Datatype in_type,
                             MPI_Comm comm) {
  const Communicator& facts = facts_of(comm);
  Operation operation = collective_on(facts);
  const bool has_destination = facts.destinations > std::popcount(facts.absent_neighbours);
  operation.take(has_destination ? bytes_of(count, type) : 0);
  operation.fill(Blocks{in_counts, in_type}.all(facts.sources, facts.absent_neighbours));
  operation.report_to_tau(operation.sent);
  return operation;
}

template <class Counts, class Types>
Operation neighbor_alltoall(Counts out_counts, Types out_types, Counts in_counts, Types in_types,
                            MPI_Comm comm) {
  const Communicator& facts = facts_of(comm);
  Operation operation = collective_on(facts);
  operation.take(Blocks{out_counts, out_types}.all(facts.destinations, facts.absent_neighbours));
  operation.fill(Blocks{in_counts, in_types}.all(facts.sources, facts.absent_neighbours));
  operation.report_to_tau(operation.sent);
  return operation;
}

}  // namespace taushim::rules
