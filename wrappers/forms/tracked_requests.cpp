#include "wrappers/forms/tracked_requests.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"

namespace taushim {

constinit bool records_size_in_wait = false;

void TrackedRequest::end_without_arrival(Site& site, Site& poster, bool cancelled, std::uint32_t request,
                                         std::uint64_t sent, int peer) noexcept {
  if (cancelled && sent != kNoMessage) site.thread->retract_message(poster, peer, sent);
  if (site.thread->tracing() && poster.mode != Site::Mode::muted) {
    site.thread->journal(
        site, {.type = cancelled ? journal::Type::cancelled : journal::Type::completed, .request = request});
  }
}

bool TrackedRequest::look_before_free(MPI_Status& status) const noexcept {
  if (!operation_.has(Operation::receives | Operation::reads)) return true;
  const ErrnoScope keep_errno;
  int is_complete = 0;
  if (mpi.Request_get_status(request_, &is_complete, &status) == MPI_SUCCESS && is_complete != 0) return true;
  ProcessMeasurement::instance()->recorder().count_drop();
  return false;
}

TrackedRequests::TrackedRequests(int count, const MPI_Request* requests) noexcept {
  if (requests == nullptr) return;
  if (count > kInline) {
    const ErrnoScope keep_errno;
    auto* const block = static_cast<TrackedRequest*>(
        std::malloc(static_cast<std::size_t>(count) * (sizeof(TrackedRequest) + sizeof(MPI_Status))));
    if (block == nullptr) {
      ProcessMeasurement::instance()->recorder().count_drop();
      return;
    }
    requests_ = block;
    statuses_ = reinterpret_cast<MPI_Status*>(block + count);
  }
  for (int i = 0; i < count; ++i) {
    if (requests_[i].take(requests[i])) count_ = count;
  }
}

void TrackedRequests::need_statuses(MPI_Status*& statuses) noexcept {
  if (count_ == 0 || statuses != MPI_STATUSES_IGNORE) return;  // NOLINT(performance-no-int-to-ptr)
  statuses = statuses_;
  std::fill_n(statuses, count_, MPI_Status{});
}

void TrackedRequests::write_to(format::Waiting& waiting) const noexcept {
  if (count_ == 0) return WaitTargets(kUnknownTarget).write_to(waiting);
  std::uint32_t needed = 0;
  for (int i = 0; i < count_; ++i) {
    if (requests_[i].has_wait_target() && needed++ < waiting.targets.size())
      waiting.targets[needed - 1] = requests_[i].target();
  }
  waiting.count = needed;
}

void TrackedRequests::complete(const Call& call, int result, int index, const MPI_Status& status) noexcept {
  const bool succeeded =
      result == MPI_SUCCESS || (result == MPI_ERR_IN_STATUS && status.MPI_ERROR == MPI_SUCCESS);
  if (succeeded && index >= 0 && index < count_) requests_[index].complete(call, status);
}

void TrackedRequests::release(const MPI_Request* requests) noexcept {
  for (int i = 0; i < count_; ++i) requests_[i].release(requests[i]);
  if (requests_ == inline_requests_.data()) return;
  const ErrnoScope keep_errno;
  std::free(requests_);
}

}  // namespace taushim
