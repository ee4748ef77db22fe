#pragma once

#include "wrappers/call.hpp"
#include "wrappers/communicators.hpp"
#include "wrappers/forms/starting.hpp"
#include "wrappers/wait_targets.hpp"

// Calls that make communicators, and other collectives that move no data.
namespace taushim::forms {

int derive(const Call& call, auto next, MPI_Comm parent, const MPI_Comm* made) {
  const int result = call.wait(WaitTargets(joining(parent)), next);
  if (result == MPI_SUCCESS) communicators::note_child(parent, *made, true);
  return result;
}

int derive_later(const Call& call, auto next, MPI_Comm parent, const MPI_Comm* made,
                 const MPI_Request* request) {
  const int result = untracked(call, next, request);
  if (result == MPI_SUCCESS) communicators::note_child(parent, *made, false);
  return result;
}

int assemble(const Call& call, auto next, const MPI_Comm* made) {
  const int result = call.time(next);
  if (result == MPI_SUCCESS) communicators::note_assembled(*made);
  return result;
}

int join(const Call& call, auto next, MPI_Comm comm) {
  const int result = call.wait(WaitTargets(joining(comm)), next);
  if (result == MPI_SUCCESS) static_cast<void>(facts_of(comm).count_collective());
  return result;
}

int synchronize(const Call& call, auto next) { return call.communicate(next); }

}  // namespace taushim::forms
