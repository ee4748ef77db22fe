#pragma once

#include <array>
#include <cstddef>

#include "wrappers/call.hpp"
#include "wrappers/pending.hpp"
#include "wrappers/wait_targets.hpp"

namespace taushim {

/// Whether TAU's profile wants "Message size received in wait".
extern bool records_size_in_wait;

/// A pending request, taken out of the table for the length of a call that may complete it.
class TrackedRequest {
 public:
  /// Leaves the members unset, so that an array of them costs nothing; `take` comes next.
  TrackedRequest() {}  // NOLINT(modernize-use-equals-default)

  /// Returns whether there is anything to record when `request` completes.
  [[gnu::always_inline]] bool take(MPI_Request request) {
    entry_ = is_distinct(request) && key_of(request) != 0 ? pending_requests.find(key_of(request)) : nullptr;
    request_ = request;
    if (entry_ == nullptr || !entry_->is_active) {
      entry_ = nullptr;
      return false;
    }
    operation_ = entry_->operation;
    poster_ = entry_->poster;
    id_ = entry_->id;
    entry_->is_active = false;
    return true;
  }

  /// Whether the request is anything that a call could wait for.
  [[nodiscard]] bool has_wait_target() const { return entry_ != nullptr || is_distinct(request_); }
  [[nodiscard]] const format::WaitTarget& target() const {
    return entry_ != nullptr ? entry_->target : kUnknownTarget;
  }
  void write_to(format::Waiting& waiting) const { WaitTargets(target()).write_to(waiting); }

  /// Records the completion, once.
  [[gnu::always_inline]] void complete(const Call& call, const MPI_Status& status) {
    if (entry_ == nullptr) return;
    entry_ = nullptr;
    Site& poster = call.thread().own(*poster_);
    const Operation& operation = operation_;
    // Open MPI leaves this field unset in the status of a file operation.
    const bool cancelled = operation.has(Operation::sends | Operation::receives) && was_cancelled(status);
    if (cancelled || !operation.has(Operation::receives | Operation::reads)) {
      if (cancelled || call.thread().tracing())
        end_without_arrival(call.site(), poster, cancelled, id_,
                            operation.has(Operation::sends) ? operation.sent : kNoMessage, operation.peer);
      return;
    }
    record_arrival(call.site(), poster, operation, id_, status);
    if (records_size_in_wait && operation.has(Operation::receives)) [[unlikely]] {
      call.thread().add_bytes(call.site(), format::Channel::received_in_wait,
                              arrived_bytes(operation, status));
    }
  }

  /// Puts back a request that did not complete. `now` is its handle after the call: one that failed is gone.
  void release(MPI_Request now) {
    if (entry_ != nullptr && now == request_) entry_->is_active = true;
  }

  /// Fills `status` with what can still be known of a request that is about to be freed. False for a receive
  /// that is not complete: nobody will ever see its size, so it counts as dropped.
  bool look_before_free(MPI_Status& status) const noexcept;

 private:
  static constexpr std::uint64_t kNoMessage = UINT64_MAX;

  // It is static so that the caller can keep this object in registers.
  static void end_without_arrival(Site& site, Site& poster, bool cancelled, std::uint32_t request,
                                  std::uint64_t sent, int peer) noexcept;

  Pending* entry_;
  MPI_Request request_;
  Site* poster_;
  std::uint32_t id_;
  union {
    Operation operation_;
  };
};

/// The requests of a call that takes many, and statuses to lend it if it has none. `release` must end its
/// use.
class TrackedRequests {
 public:
  TrackedRequests(int count, const MPI_Request* requests) noexcept;

  /// Lends statuses if the caller ignores them and there is something to record.
  void need_statuses(MPI_Status*& statuses) noexcept;
  void write_to(format::Waiting& waiting) const noexcept;
  [[nodiscard]] bool any() const { return count_ != 0; }

  /// `result` is the call's; with MPI_ERR_IN_STATUS each status says how its request fared.
  void complete(const Call& call, int result, int index, const MPI_Status& status) noexcept;
  void release(const MPI_Request* requests) noexcept;

 private:
  static constexpr int kInline = 32;

  /// Zero if no request has anything to record.
  int count_ = 0;
  std::array<TrackedRequest, kInline> inline_requests_;
  std::array<MPI_Status, kInline> inline_statuses_;
  TrackedRequest* requests_ = inline_requests_.data();
  MPI_Status* statuses_ = inline_statuses_.data();
};

}  // namespace taushim
