#include "wrappers/forms/tracked_requests.hpp"

#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"

namespace taushim {

constinit bool records_size_in_wait = false;

void end_without_arrival(Site& site, Site& poster, bool cancelled, std::uint32_t request, bool sends,
                         std::uint64_t sent, int peer) noexcept {
  Site& own = site.thread->own(poster);
  if (cancelled && sends) site.thread->retract_message(own, peer, sent);
  if (site.thread->tracing() && own.mode != Site::Mode::muted) {
    site.thread->journal(
        site, {.type = cancelled ? journal::Type::cancelled : journal::Type::completed, .request = request});
  }
}

bool TrackedRequest::look_before_free(MPI_Status& status) const noexcept {
  if (!posting_.operation.has(Operation::receives | Operation::reads)) return true;
  const ErrnoScope keep_errno;
  int is_complete = 0;
  if (mpi.Request_get_status(request_, &is_complete, &status) == MPI_SUCCESS && is_complete != 0) return true;
  ProcessMeasurement::instance()->recorder().annotations().count_drop();
  return false;
}

}  // namespace taushim
