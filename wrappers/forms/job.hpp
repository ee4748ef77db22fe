#pragma once

#include "wrappers/call.hpp"
#include "wrappers/forms/creating.hpp"
#include "wrappers/job/lifecycle.hpp"

// Calls that start, end or steer the measurement.
namespace taushim::forms {

int initialize(const Call& call, auto next) {
  lifecycle::enter();
  lifecycle::before_init();
  const int result = call.time(next);
  lifecycle::after_init(call.thread(), result == MPI_SUCCESS);
  lifecycle::leave();
  return result;
}

int finalize(const Call& call, auto next) {
  lifecycle::enter();
  lifecycle::before_finalize();
  const int result = call.time(next);
  lifecycle::after_finalize(call.thread(), result == MPI_SUCCESS);
  lifecycle::leave();
  return result;
}

int open_session(const Call& call, auto next, void* session) {
  lifecycle::enter();
  lifecycle::before_session_init();
  const int result = call.time(next);
  if (result == MPI_SUCCESS)
    lifecycle::after_session_init(call.thread(), *static_cast<lifecycle::SessionHandle*>(session));
  lifecycle::leave();
  return result;
}

int close_session(const Call& call, auto next, void* session) {
  lifecycle::enter();
  // Inside the call, so that the results count it.
  const int result = call.time([&] {
    lifecycle::before_session_finalize(static_cast<lifecycle::SessionHandle*>(session));
    return next();
  });
  lifecycle::after_session_finalize(call.thread());
  lifecycle::leave();
  return result;
}

int open_or_close_tools(const Call& call, auto next) {
  lifecycle::enter();
  const int result = call.time(next);
  lifecycle::leave();
  return result;
}

int from_group(const Call& call, auto next, MPI_Group group, const void* tag, const MPI_Comm* made) {
  const bool is_meeting = lifecycle::before_comm_from_group(group, static_cast<const char*>(tag));
  const int result = assemble(call, next, made);
  if (is_meeting) lifecycle::after_comm_from_group(result == MPI_SUCCESS ? *made : mpi.comm_null);
  return result;
}

int disconnect(const Call& call, auto next, const MPI_Comm* comm) {
  if (comm != nullptr) lifecycle::before_disconnect(call.thread(), *comm);
  return call.time(next);
}

int abort_job(const Call& call, auto next, int code) {
  return call.time([&] {
    lifecycle::before_abort(code);
    return next();
  });
}

int control(const Call& call, auto next, int level) {
  const int result = call.time(next);
  lifecycle::control(level);
  return result;
}

}  // namespace taushim::forms
