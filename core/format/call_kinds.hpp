#pragma once

#include <cstdint>
#include <string_view>

// What each MPI function is, from the `kind` column of wrappers/calls.table.
namespace taushim {

/// How a call relates to the other ranks that its operation involves.
enum class CallMode : std::uint8_t {
  returns,   ///< It needs none of them in order to return.
  blocks,    ///< It may wait for them.
  polls,     ///< It asks whether they are ready.
  starts,    ///< It begins a nonblocking operation.
  prepares,  ///< It makes a persistent request.
};

enum class CallOperation : std::uint8_t {
  none,
  start_or_end,  ///< Starts or ends MPI, a session or the tools interface.
  send,
  receive,
  exchange,  ///< A send and a receive in one.
  probe,
  request,  ///< Completes requests of any operation.
  one_sided,
  epoch,          ///< Opens or closes one-sided access between some of a window's members.
  file_data,      ///< Reads or writes.
  file_data_all,  ///< A collective read or write.
  file_other,
  split,        ///< Divides a communicator.
  all_members,  ///< Any other call that all members make, such as MPI_Comm_dup and MPI_Win_fence.
  barrier,
  bcast,
  reduce,
  allreduce,
  scan,
  exscan,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  alltoallw,
  reduce_scatter,
  reduce_scatter_block,
  neighbor_allgather,
  neighbor_allgatherv,
  neighbor_alltoall,
  neighbor_alltoallv,
  neighbor_alltoallw,
};

/// Which ranks an operation needs before it can end. The shapes of collectives come first.
enum class CallShape : std::uint8_t {
  all_to_all,      ///< Every member needs every other, as in a barrier.
  all_to_one,      ///< The root needs the others.
  one_to_all,      ///< The others need the root.
  prefix,          ///< A member needs those before it.
  neighbors,       ///< A member needs its neighbours in the topology.
  point_to_point,  ///< It may block for a peer or for a request.
  poll,
  file,
  local,
};

struct CallKind {
  /// The function's name, without the `_c` of a large-count form.
  std::string_view name;
  CallMode mode = CallMode::returns;
  CallOperation operation = CallOperation::none;

  /// A nonblocking or persistent collective has the shape of its blocking form.
  [[nodiscard]] CallShape shape() const;
  [[nodiscard]] bool is_collective() const { return shape() <= CallShape::neighbors; }
  /// Whether no member can leave the call until every member has entered it.
  [[nodiscard]] bool synchronizes() const;
  /// Whether it finishes what other calls have started: requests, or one-sided access.
  [[nodiscard]] bool completes_others() const {
    return (operation == CallOperation::request && mode != CallMode::starts && mode != CallMode::returns) ||
           operation == CallOperation::epoch || name == "MPI_Win_fence";
  }
};

/// Ignores letter case. A function that the table lacks keeps its name, and involves no other rank.
CallKind kind_of_call(std::string_view function);

/// A quick test for `CallOperation::start_or_end`. The time of such calls does not count towards the run.
bool starts_or_ends_mpi(std::string_view function);

}  // namespace taushim
