#pragma once

#include "wrappers/forms/starting.hpp"
#include "wrappers/forms/tracked_requests.hpp"

// Calls that complete requests. Each waiting form is its testing form with no flag.
namespace taushim::forms {

struct NoFlag {};

inline bool is_set(NoFlag /*flag*/) { return true; }
inline bool is_set(const int* flag) { return *flag != 0; }

[[gnu::always_inline]] inline int wait_or_poll(const Call& call, auto next, const auto& tracked, auto flag) {
  if constexpr (std::is_same_v<decltype(flag), NoFlag>) {
    return call.wait(tracked, next);
  } else {
    return call.poll(tracked, next, flag);
  }
}

int test(const Call& call, auto next, const MPI_Request* request, auto flag, MPI_Status*& status) {
  TrackedRequest tracked;
  if (request == nullptr || !tracked.take(*request))
    return wait_or_poll(call, next, WaitTargets(kUnknownTarget), flag);
  MPI_Status own{};
  need_status(status, own);
  const int result = wait_or_poll(call, next, tracked, flag);
  if (result == MPI_SUCCESS && is_set(flag)) tracked.complete(call, *status);
  tracked.release(*request);
  return result;
}

int wait(const Call& call, auto next, const MPI_Request* request, MPI_Status*& status) {
  return test(call, next, request, NoFlag(), status);
}

/// MPI_Request_get_status: the application may free the request afterwards and never wait for it.
int peek(const Call& call, auto next, MPI_Request request, const int* flag, MPI_Status*& status) {
  return test(call, next, &request, flag, status);
}

int test_any(const Call& call, auto next, int count, const MPI_Request* requests, const int* index, auto flag,
             MPI_Status*& status) {
  TrackedRequests tracked(count, requests);
  MPI_Status own{};
  need_status(status, own);
  const int result = wait_or_poll(call, next, tracked, flag);
  if (result == MPI_SUCCESS && is_set(flag)) tracked.complete(call, result, *index, *status);
  tracked.release(requests);
  return result;
}

int wait_any(const Call& call, auto next, int count, const MPI_Request* requests, const int* index,
             MPI_Status*& status) {
  return test_any(call, next, count, requests, index, NoFlag(), status);
}

inline bool filled_statuses(int result) { return result == MPI_SUCCESS || result == MPI_ERR_IN_STATUS; }

int test_all(const Call& call, auto next, int count, const MPI_Request* requests, auto flag,
             MPI_Status*& statuses) {
  TrackedRequests tracked(count, requests);
  tracked.need_statuses(statuses);
  const int result = wait_or_poll(call, next, tracked, flag);
  if (tracked.any() && filled_statuses(result) && is_set(flag)) {
    for (int i = 0; i < count; ++i) tracked.complete(call, result, i, statuses[i]);
  }
  tracked.release(requests);
  return result;
}

int wait_all(const Call& call, auto next, int count, const MPI_Request* requests, MPI_Status*& statuses) {
  return test_all(call, next, count, requests, NoFlag(), statuses);
}

int complete_some(const Call& call, auto next, int count, const MPI_Request* requests, const int* completed,
                  const int* indices, auto flag, MPI_Status*& statuses) {
  TrackedRequests tracked(count, requests);
  tracked.need_statuses(statuses);
  const int result = wait_or_poll(call, next, tracked, flag);
  if (tracked.any() && filled_statuses(result)) {
    for (int i = 0; i < *completed; ++i) tracked.complete(call, result, indices[i], statuses[i]);
  }
  tracked.release(requests);
  return result;
}

int test_some(const Call& call, auto next, int count, const MPI_Request* requests, const int* completed,
              const int* indices, MPI_Status*& statuses) {
  return complete_some(call, next, count, requests, completed, indices, completed, statuses);
}

int wait_some(const Call& call, auto next, int count, const MPI_Request* requests, const int* completed,
              const int* indices, MPI_Status*& statuses) {
  return complete_some(call, next, count, requests, completed, indices, NoFlag(), statuses);
}

int free_request(const Call& call, auto next, const MPI_Request* request) {
  if (request == nullptr || !is_distinct(*request) || key_of(*request) == 0) return call.time(next);
  if (Pending* const entry = pending_requests.find(key_of(*request))) entry->is_persistent = false;
  TrackedRequest tracked;
  MPI_Status status{};
  const bool completed = tracked.take(*request) && tracked.look_before_free(status);
  const int result = call.time(next);
  if (completed) tracked.complete(call, status);
  return result;
}

}  // namespace taushim::forms
