#pragma once

#include <cstdint>

#include "wrappers/call.hpp"
#include "wrappers/pending.hpp"
#include "wrappers/wait_targets.hpp"

namespace taushim {

/// Whether TAU's profile wants "Message size received in wait".
extern bool records_size_in_wait;

/// Records the rare ends of a request: it was cancelled, or it received nothing and is traced.
void end_without_arrival(Site& site, Site& poster, bool cancelled, std::uint32_t request, bool sends,
                         std::uint64_t sent, int peer) noexcept;

/// Records that the call at `site` has completed `posting`.
[[gnu::always_inline]] inline void record_end(Site& site, const Posting& posting, const MPI_Status& status) {
  const Operation& operation = posting.operation;
  ThreadRecorder& thread = *site.thread;
  if (operation.parts == Operation::receives && !was_cancelled(status) && posting.poster->thread == &thread &&
      !thread.tracing() && !records_size_in_wait) [[likely]] {
    return thread.add_bytes(*posting.poster, format::Channel::message_received, bytes_in(status));
  }
  // Open MPI leaves the cancelled flag unset in the status of a file operation.
  const bool cancelled = was_cancelled(status) && operation.has(Operation::sends | Operation::receives);
  if (cancelled || !operation.has(Operation::receives | Operation::reads)) {
    if (cancelled || thread.tracing()) [[unlikely]] {
      end_without_arrival(site, *posting.poster, cancelled, posting.id, operation.has(Operation::sends),
                          operation.sent, operation.peer);
    }
    return;
  }
  record_arrival(site, thread.own(*posting.poster), operation, posting.id, status);
  if (records_size_in_wait && operation.has(Operation::receives)) [[unlikely]] {
    thread.add_bytes(site, format::Channel::received_in_wait, arrived_bytes(operation, status));
  }
}

/// `result` is that of a call over many requests; with MPI_ERR_IN_STATUS each status says how its own fared.
inline bool has_succeeded(int result, const MPI_Status& status) {
  return result == MPI_SUCCESS || (result == MPI_ERR_IN_STATUS && status.MPI_ERROR == MPI_SUCCESS);
}

/// A pending request, taken out of the table for the length of a call that may complete it.
class TrackedRequest {
 public:
  /// Leaves the members unset; `take` comes next.
  TrackedRequest() {}  // NOLINT(modernize-use-equals-default)

  /// Returns whether there is anything to record when `request` completes.
  [[gnu::always_inline]] bool take(MPI_Request request) {
    Pending* const entry = entry_of(request);
    if (entry == nullptr || !entry->is_active()) return false;
    entry_ = entry;
    request_ = request;
    stamp_ = entry->stamp.load(std::memory_order_relaxed);
    posting_ = *entry;
    entry->deactivate();
    return true;
  }

  [[nodiscard]] const format::WaitTarget& target() const { return entry_->target; }
  void write_to(format::Waiting& waiting) const { WaitTargets(target()).write_to(waiting); }

  [[gnu::always_inline]] void complete(Site& site, const MPI_Status& status) const {
    record_end(site, posting_, status);
  }

  /// Puts back a request that did not complete, unless it failed, which changes its handle `now`.
  void put_back(MPI_Request now) const {
    if (now == request_) entry_->stamp.store(stamp_, std::memory_order_relaxed);
  }

  /// Fills `status` with what can still be known of a request that is about to be freed. False for a receive
  /// that is not complete: nobody will ever see its size, so it counts as dropped.
  bool look_before_free(MPI_Status& status) const noexcept;

 private:
  Pending* entry_;
  MPI_Request request_;
  std::uint64_t stamp_;
  union {
    Posting posting_;
  };
};

}  // namespace taushim
