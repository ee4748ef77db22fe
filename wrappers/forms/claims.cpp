#include "wrappers/forms/claims.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/base/guest.hpp"
#include "core/job/session.hpp"

namespace taushim {

constinit bool records_size_in_wait = false;

void Claim::end_without_arrival(Site& site, Site& poster, bool cancelled, std::uint32_t request,
                                std::uint64_t sent, int peer) noexcept {
  if (cancelled && sent != kNoMessage) site.thread->retract_message(poster, peer, sent);
  if (site.thread->tracing() && poster.mode != Site::Mode::muted) {
    site.thread->journal(
        site, {.type = cancelled ? journal::Type::cancelled : journal::Type::completed, .request = request});
  }
}

bool Claim::look_before_free(MPI_Status& status) const noexcept {
  if (!operation_.has(Operation::receives | Operation::reads)) return true;
  const ErrnoScope keep_errno;
  int is_complete = 0;
  if (mpi.Request_get_status(request_, &is_complete, &status) == MPI_SUCCESS && is_complete != 0) return true;
  Session::instance()->recorder().count_drop();
  return false;
}

Claims::Claims(int count, const MPI_Request* requests) noexcept {
  if (requests == nullptr) return;
  if (count > kInline) {
    const ErrnoScope keep_errno;
    auto* const block = static_cast<Claim*>(
        std::malloc(static_cast<std::size_t>(count) * (sizeof(Claim) + sizeof(MPI_Status))));
    if (block == nullptr) {
      Session::instance()->recorder().count_drop();
      return;
    }
    claims_ = block;
    statuses_ = reinterpret_cast<MPI_Status*>(block + count);
  }
  for (int i = 0; i < count; ++i) {
    if (claims_[i].take(requests[i])) count_ = count;
  }
}

void Claims::need_statuses(MPI_Status*& statuses) noexcept {
  if (count_ == 0 || statuses != MPI_STATUSES_IGNORE) return;  // NOLINT(performance-no-int-to-ptr)
  statuses = statuses_;
  std::fill_n(statuses, count_, MPI_Status{});
}

void Claims::write_to(format::Waiting& waiting) const noexcept {
  if (count_ == 0) return Needs(kUnknownNeed).write_to(waiting);
  std::uint32_t needed = 0;
  for (int i = 0; i < count_; ++i) {
    if (claims_[i].is_needed() && needed++ < waiting.needs.size())
      waiting.needs[needed - 1] = claims_[i].need();
  }
  waiting.count = needed;
}

void Claims::complete(const Call& call, int result, int index, const MPI_Status& status) noexcept {
  const bool succeeded =
      result == MPI_SUCCESS || (result == MPI_ERR_IN_STATUS && status.MPI_ERROR == MPI_SUCCESS);
  if (succeeded && index >= 0 && index < count_) claims_[index].complete(call, status);
}

void Claims::release(const MPI_Request* requests) noexcept {
  for (int i = 0; i < count_; ++i) claims_[i].release(requests[i]);
  if (claims_ == inline_claims_.data()) return;
  const ErrnoScope keep_errno;
  std::free(claims_);
}

}  // namespace taushim
