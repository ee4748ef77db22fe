#pragma once

#include "wrappers/call.hpp"
#include "wrappers/communicators.hpp"
#include "wrappers/forms/starting.hpp"
#include "wrappers/shared_objects.hpp"
#include "wrappers/wait_targets.hpp"

// Calls that make communicators, windows and files, and other collectives that move no data.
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

int share(const Call& call, auto next, MPI_Comm comm, const auto* made) {
  constexpr bool kIsFile = std::is_same_v<decltype(made), const MPI_File*>;
  const int result = call.wait(WaitTargets(joining(comm)), next);
  if (result != MPI_SUCCESS) return result;
  static_cast<void>(facts_of(comm).count_collective());
  shared_objects::add(key_of(*made), kIsFile ? format::SharedObject::kFile : format::SharedObject::kWindow,
                      comm);
  return result;
}

/// Frees a window or closes a file.
int unshare(const Call& call, auto next, const auto* object) {
  if (object == nullptr) return call.time(next);
  const auto handle = *object;
  const int result = call.wait(WaitTargets(joining(handle)), next);
  if (result == MPI_SUCCESS) shared_objects::remove(key_of(handle));
  return result;
}

/// Wraps the form of any other collective call on a window or a file.
int together(const Call& call, auto object, auto form) {
  WaitTargets(joining(object)).write_to(call.thread().waiting_at(call.site()));
  const int result = form();
  shared_objects::count_collective(key_of(object));
  return result;
}

int synchronize(const Call& call, auto next) { return call.communicate(next); }

}  // namespace taushim::forms
