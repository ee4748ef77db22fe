#pragma once

#include "wrappers/datatypes.hpp"
#include "wrappers/operation.hpp"

// One-sided and file traffic, counted at the origin.
namespace taushim::rules {

inline Operation put(MPI_Count count, MPI_Datatype type, int target) {
  Operation operation;
  if (target != MPI_PROC_NULL) operation.take(bytes_of(count, type));
  return operation;
}

inline Operation get(MPI_Count count, MPI_Datatype type, int target) {
  Operation operation;
  if (target != MPI_PROC_NULL) operation.fill(bytes_of(count, type));
  return operation;
}

inline Operation get_accumulate(MPI_Count count, MPI_Datatype type, MPI_Count result_count,
                                MPI_Datatype result_type, int target, MPI_Op op) {
  Operation operation = get(result_count, result_type, target);
  if (target != MPI_PROC_NULL && op != mpi.no_op) operation.take(bytes_of(count, type));
  return operation;
}

inline Operation fetch_and_op(MPI_Datatype type, int target, MPI_Op op) {
  return get_accumulate(1, type, 1, type, target, op);
}

/// Sends two elements: the new value and the one to compare with.
inline Operation compare_and_swap(MPI_Datatype type, int target) {
  Operation operation = get(1, type, target);
  if (target != MPI_PROC_NULL) operation.take(bytes_of(2, type));
  return operation;
}

inline Operation write_file(MPI_Count count, MPI_Datatype type) {
  Operation operation;
  operation.take(bytes_of(count, type));
  return operation;
}

inline Operation read_file() { return {.parts = Operation::reads}; }

}  // namespace taushim::rules
