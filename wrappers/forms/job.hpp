#pragma once

#include "wrappers/call.hpp"
#include "wrappers/lifecycle.hpp"

// Calls that start, end or steer the measurement.
namespace taushim::forms {

int initialize(const Call& call, auto next) {
  lifecycle::before_init();
  const int result = call.time(next);
  lifecycle::after_init(call.thread(), result == MPI_SUCCESS);
  return result;
}

int finalize(const Call& call, auto next) {
  lifecycle::before_finalize();
  const int result = call.time(next);
  lifecycle::after_finalize(result == MPI_SUCCESS);
  return result;
}

int open_session(const Call& call, auto next, void* session) {
  lifecycle::before_session_init();
  const int result = call.time(next);
  lifecycle::after_session_init(call.thread(), result == MPI_SUCCESS ? session : nullptr);
  return result;
}

int close_session(const Call& call, auto next) {
  lifecycle::before_session_finalize();
  const int result = call.time(next);
  lifecycle::after_session_finalize();
  return result;
}

int abort_job(const Call& call, auto next) {
  return call.time([&] {
    lifecycle::checkpoint();
    return next();
  });
}

int control(const Call& call, auto next, int level) {
  const int result = call.time(next);
  lifecycle::control(level);
  return result;
}

}  // namespace taushim::forms
