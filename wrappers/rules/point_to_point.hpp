#pragma once

#include "wrappers/datatypes.hpp"
#include "wrappers/operation.hpp"

// Rules run only after a call has succeeded, so the arguments that MPI looked at are valid.
namespace taushim::rules {

[[gnu::always_inline]] inline Operation send(MPI_Count count, MPI_Datatype type, int destination, int tag,
                                             MPI_Comm comm) {
  if (destination == MPI_PROC_NULL) [[unlikely]] {
    return {};
  }
  const Communicator& facts = ranks_of(comm);
  return {.parts = Operation::sends,
          .communicator = facts.id,
          .peer = facts.world_rank(destination),
          .tag = tag,
          .sent = bytes_of(count, type)};
}

[[gnu::always_inline]] inline Operation with_receive(Operation operation, int source, int tag,
                                                     MPI_Comm comm) {
  if (source == MPI_PROC_NULL) [[unlikely]] {
    return operation;
  }
  const Communicator& facts = facts_of(comm);
  operation.parts |= Operation::receives;
  operation.communicator = facts.id;
  operation.source = source;
  operation.source_tag = tag;
  operation.peers = facts.peers;
  return operation;
}

[[gnu::always_inline]] inline Operation receive(int source, int tag, MPI_Comm comm) {
  return with_receive({}, source, tag, comm);
}

[[gnu::always_inline]] inline Operation exchange(MPI_Count count, MPI_Datatype type, int destination,
                                                 int send_tag, int source, int receive_tag, MPI_Comm comm) {
  return with_receive(send(count, type, destination, send_tag, comm), source, receive_tag, comm);
}

/// Where the library leaves the status of this request unset, the posted size stands for what arrived.
inline Operation post_exchange(MPI_Count count, MPI_Datatype type, int destination, int send_tag,
                               MPI_Count receive_count, MPI_Datatype receive_type, int source,
                               int receive_tag, MPI_Comm comm) {
  Operation operation = exchange(count, type, destination, send_tag, source, receive_tag, comm);
  if (!kIsendrecvHasStatus && operation.has(Operation::receives)) {
    operation.parts |= Operation::foreseen;
    operation.received = bytes_of(receive_count, receive_type);
  }
  return operation;
}

inline Operation post_replacement(MPI_Count count, MPI_Datatype type, int destination, int send_tag,
                                  int source, int receive_tag, MPI_Comm comm) {
  return post_exchange(count, type, destination, send_tag, count, type, source, receive_tag, comm);
}

inline Operation send_partitions(int partitions, MPI_Count count, MPI_Datatype type, int destination, int tag,
                                 MPI_Comm comm) {
  return send(partitions * count, type, destination, tag, comm);
}

/// Both sides of a partitioned message must give the same size, and no wildcard.
inline Operation receive_partitions(int partitions, MPI_Count count, MPI_Datatype type, int source, int tag,
                                    MPI_Comm comm) {
  Operation operation = receive(source, tag, comm);
  if (operation.parts == 0) return operation;
  operation.parts |= Operation::foreseen;
  operation.received = bytes_of(partitions * count, type);
  return operation;
}

}  // namespace taushim::rules
