#pragma once

#include "wrappers/call.hpp"
#include "wrappers/pending.hpp"
#include "wrappers/rules/point_to_point.hpp"
#include "wrappers/wait_targets.hpp"

// Calls that start an operation, or carry it out whole.
namespace taushim::forms {

int timed(const Call& call, auto next) { return call.time(next); }

/// For a call that only reads the library's local state.
int query(const Call& call, auto next) { return call.sample(next, Moment::any); }

int blocking(const Call& call, auto next, auto rule, auto targets) {
  const int result = call.wait(targets, next);
  if (result == MPI_SUCCESS) [[likely]] {
    const Operation operation = rule();
    record_start(call.site(), operation, 0);
    if (operation.has(Operation::collective))
      call.thread().add_instance(call.site(), operation.communicator_key, operation.number);
  }
  return result;
}

/// Lends `own` to a call whose caller ignores the status.
inline void need_status(MPI_Status*& status, MPI_Status& own) {
  if (status == MPI_STATUS_IGNORE) status = &own;  // NOLINT(performance-no-int-to-ptr)
}

int blocking(const Call& call, auto next, auto rule, auto targets, MPI_Status*& status) {
  MPI_Status own{};
  need_status(status, own);
  const int result = call.wait(targets, next);
  if (result != MPI_SUCCESS) return result;
  const Operation operation = rule();
  record_start(call.site(), operation, 0);
  if (operation.has(Operation::receives | Operation::reads))
    record_arrival(call.site(), call.site(), operation, 0, *status);
  return result;
}

/// For a new request whose end we do not record.
inline void post_untracked(MPI_Request request) {
  if (Pending* const entry = entry_of(request)) {
    entry->vacate();
    entry->is_persistent = false;
  }
}

/// Stores a new request in the table of pending ones. Null if there is no room.
[[gnu::always_inline]] inline Pending* fill_entry(MPI_Request request, const Operation& operation,
                                                  const format::WaitTarget& target, bool is_persistent) {
  Pending* const entry = pending_requests.find_or_add(key_of(request));
  if (entry == nullptr) [[unlikely]] {
    return nullptr;
  }
  entry->vacate();
  entry->operation = operation;
  entry->target = target;
  entry->is_persistent = is_persistent;
  return entry;
}

[[gnu::always_inline]] inline void post(const Call& call, const Operation& operation,
                                        format::WaitTarget target, MPI_Request request) {
  if (operation.parts == 0) return post_untracked(request);
  if (operation.has(Operation::collective)) target.number = operation.number;
  Pending* const entry = is_distinct(request) ? fill_entry(request, operation, target, false) : nullptr;
  if (entry != nullptr) entry->activate(call.site());
  record_start(call.site(), operation, entry != nullptr ? entry->id : 0);
}

int untracked(const Call& call, auto next, const MPI_Request* request) {
  const int result = call.time(next);
  if (result == MPI_SUCCESS) post_untracked(*request);
  return result;
}

int nonblocking(const Call& call, auto next, auto rule, auto targets, const MPI_Request* request) {
  const int result = call.sample(next, Moment::communicating);
  if (result == MPI_SUCCESS) [[likely]] {
    post(call, rule(), targets.last(), *request);
  }
  return result;
}

int persistent(const Call& call, auto next, auto rule, auto targets, const MPI_Request* request) {
  const int result = call.time(next);
  if (result != MPI_SUCCESS || !is_distinct(*request)) return result;
  const Operation operation = rule();
  // The starts of a persistent collective are not numbered among its communicator's collectives.
  const format::WaitTarget target = operation.has(Operation::collective) ? kUnknownTarget : targets.last();
  fill_entry(*request, operation, target, true);
  return result;
}

/// A persistent operation's bytes go to the call that starts it.
inline void restart(const Call& call, MPI_Request request) {
  Pending* const entry = entry_of(request);
  if (entry == nullptr || !entry->is_persistent || entry->operation.parts == 0) return;
  entry->activate(call.site());
  record_start(call.site(), entry->operation, entry->id);
}

int start_all(const Call& call, auto next, int count, const MPI_Request* requests) {
  const int result = call.sample(next, Moment::communicating);
  for (int i = 0; result == MPI_SUCCESS && i < count; ++i) restart(call, requests[i]);
  return result;
}

int start(const Call& call, auto next, const MPI_Request* request) {
  return start_all(call, next, 1, request);
}

int probe(const Call& call, auto next, int source, int tag, MPI_Comm comm) {
  return call.wait(WaitTargets(receiving(source, tag, comm)), next);
}

int try_probe(const Call& call, auto next, int source, int tag, MPI_Comm comm, const int* flag) {
  return call.poll(WaitTargets(receiving(source, tag, comm)), next, flag);
}

/// A matched receive has no communicator argument, so the probe stores it under the message's handle.
inline void keep_match(int source, int tag, MPI_Comm comm, MPI_Message message) {
  Pending* const entry =
      message == mpi.message_no_proc ? nullptr : matched_messages.find_or_add(key_of(message));
  if (entry != nullptr) entry->operation = rules::receive(source, tag, comm);
}

int try_match(const Call& call, auto next, int source, int tag, MPI_Comm comm, const int* flag,
              const MPI_Message* message) {
  const int result = try_probe(call, next, source, tag, comm, flag);
  if (result == MPI_SUCCESS && *flag != 0) keep_match(source, tag, comm, *message);
  return result;
}

int match(const Call& call, auto next, int source, int tag, MPI_Comm comm, const MPI_Message* message) {
  const int result = probe(call, next, source, tag, comm);
  if (result == MPI_SUCCESS) keep_match(source, tag, comm, *message);
  return result;
}

/// Call this before the receive, which frees the handle.
inline Operation matched_operation(const MPI_Message* message) {
  if (message == nullptr || *message == mpi.message_no_proc) return {};
  const Pending* const entry = key_of(*message) == 0 ? nullptr : matched_messages.find(key_of(*message));
  return entry != nullptr ? entry->operation : Operation{.parts = Operation::receives};
}

int receive_matched(const Call& call, auto next, const MPI_Message* message, MPI_Status*& status) {
  const Operation operation = matched_operation(message);
  return blocking(
      call, next, [&] { return operation; }, WaitTargets(kUnknownTarget), status);
}

int post_matched(const Call& call, auto next, const MPI_Message* message, const MPI_Request* request) {
  const Operation operation = matched_operation(message);
  return nonblocking(
      call, next, [&] { return operation; }, WaitTargets(kUnknownTarget), request);
}

int begin_split_read(const Call& call, auto next, MPI_File file) {
  const int result = call.time(next);
  Pending* const entry = result == MPI_SUCCESS ? split_reads.find_or_add(key_of(file)) : nullptr;
  if (entry == nullptr) return result;
  entry->operation = {.parts = Operation::reads};
  entry->activate(call.site());
  return result;
}

int end_split_read(const Call& call, auto next, MPI_File file, MPI_Status*& status) {
  MPI_Status own{};
  need_status(status, own);
  const int result = call.time(next);
  Pending* const entry = result == MPI_SUCCESS ? split_reads.find(key_of(file)) : nullptr;
  if (entry == nullptr || !entry->is_active()) return result;
  entry->deactivate();
  record_arrival(call.site(), call.thread().own(*entry->poster), entry->operation, 0, *status);
  return result;
}

}  // namespace taushim::forms
