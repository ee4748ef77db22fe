#pragma once

#include "wrappers/forms/request_arrays.hpp"
#include "wrappers/forms/starting.hpp"
#include "wrappers/forms/tracked_requests.hpp"
#include "wrappers/thread_caches.hpp"

// Calls that complete requests. Each waiting form is its testing form with no flag.
namespace taushim::forms {

struct NoFlag {};

inline bool is_set(NoFlag /*flag*/) { return true; }
inline bool is_set(const int* flag) { return *flag != 0; }

[[gnu::always_inline]] inline int wait_or_poll(const Call& call, auto next, auto&& tracked, auto flag) {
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
  if (result == MPI_SUCCESS && is_set(flag)) {
    tracked.complete(call.site(), *status);
  } else {
    tracked.put_back(*request);
  }
  return result;
}

int wait(const Call& call, auto next, const MPI_Request* request, MPI_Status*& status) {
  return test(call, next, request, NoFlag(), status);
}

/// MPI_Request_get_status: the application may free the request afterwards and never wait for it.
int peek(const Call& call, auto next, MPI_Request request, const int* flag, MPI_Status*& status) {
  return test(call, next, &request, flag, status);
}

/// Lends the array's own statuses to a call whose caller ignores them.
inline void need_statuses(MPI_Status*& statuses, MPI_Status* own) {
  if (statuses == MPI_STATUSES_IGNORE) statuses = own;  // NOLINT(performance-no-int-to-ptr)
}

int test_any(const Call& call, auto next, int count, const MPI_Request* requests, const int* index, auto flag,
             MPI_Status*& status) {
  WatchedRequests* const watched = this_thread_caches().watched.borrow(call.stack(), count, requests);
  if (watched == nullptr) return wait_or_poll(call, next, WaitTargets(kUnknownTarget), flag);
  watched->begin(count, requests);
  MPI_Status own{};
  need_status(status, own);
  const int result = wait_or_poll(call, next, *watched, flag);
  if (result == MPI_SUCCESS && is_set(flag)) watched->complete(call.site(), *index, *status);
  watched->end(result);
  return result;
}

int wait_any(const Call& call, auto next, int count, const MPI_Request* requests, const int* index,
             MPI_Status*& status) {
  return test_any(call, next, count, requests, index, NoFlag(), status);
}

inline bool filled_statuses(int result) { return result == MPI_SUCCESS || result == MPI_ERR_IN_STATUS; }

int test_all(const Call& call, auto next, int count, const MPI_Request* requests, const int* flag,
             MPI_Status*& statuses) {
  WatchedRequests* const watched = this_thread_caches().watched.borrow(call.stack(), count, requests);
  if (watched == nullptr) return call.poll(WaitTargets(kUnknownTarget), next, flag);
  watched->begin(count, requests);
  need_statuses(statuses, watched->statuses());
  const int result = call.poll(*watched, next, flag);
  // After an error, the requests that did complete may be freed though the flag is not set.
  if (result == MPI_ERR_IN_STATUS || (result == MPI_SUCCESS && is_set(flag))) {
    for (int i = 0; i < count; ++i) {
      if (has_succeeded(result, statuses[i]) && (is_set(flag) || watched->has_changed(i)))
        watched->complete(call.site(), i, statuses[i]);
    }
  }
  watched->end(result);
  return result;
}

int wait_all(const Call& call, auto next, int count, const MPI_Request* requests, MPI_Status*& statuses) {
  TakenRequests* const taken = this_thread_caches().taken.borrow(call.stack(), count, requests);
  if (taken == nullptr) return call.wait(WaitTargets(kUnknownTarget), next);
  if (taken->begin(count, requests, call.thread().waiting_at(call.site())))
    need_statuses(statuses, taken->statuses());
  const int result = call.communicate(next);
  taken->end(call.site(), result, requests, statuses);
  return result;
}

int complete_some(const Call& call, auto next, int count, const MPI_Request* requests, const int* completed,
                  const int* indices, auto flag, MPI_Status*& statuses) {
  WatchedRequests* const watched = this_thread_caches().watched.borrow(call.stack(), count, requests);
  if (watched == nullptr) return wait_or_poll(call, next, WaitTargets(kUnknownTarget), flag);
  watched->begin(count, requests);
  need_statuses(statuses, watched->statuses());
  const int result = wait_or_poll(call, next, *watched, flag);
  for (int i = 0; filled_statuses(result) && i < *completed; ++i) {
    if (has_succeeded(result, statuses[i])) watched->complete(call.site(), indices[i], statuses[i]);
  }
  watched->end(result);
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
  Pending* const entry = request != nullptr ? entry_of(*request) : nullptr;
  if (entry == nullptr) return call.time(next);
  entry->is_persistent = false;
  TrackedRequest tracked;
  MPI_Status status{};
  const bool completed = tracked.take(*request) && tracked.look_before_free(status);
  const int result = call.time(next);
  if (completed) tracked.complete(call.site(), status);
  return result;
}

}  // namespace taushim::forms
