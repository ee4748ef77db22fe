#include "wrappers/job/private_network.hpp"

#include <algorithm>

namespace taushim {
namespace {

// A failed request counts as complete, so that nobody waits for it.
bool is_over(MPI_Request& request, AbortFlag& abort) {
  int is_complete = 0;
  MPI_Status status{};
  return abort.is_raised() || !succeeded(mpi.Test(&request, &is_complete, &status), abort) ||
         is_complete != 0;
}

}  // namespace

bool PrivateRounds::open(MPI_Comm parent, int rank, ViewGroups groups) noexcept {
  if (groups.kind == ViewGroups::Kind::world) {
    if (!copy_communicator(parent, comm_, abort_)) return false;
  } else {
    // MPI has no nonblocking split, so we cannot stop waiting for these calls.
    const std::optional<int> group = groups.group_of(rank);
    if (abort_.is_raised() ||
        !succeeded(group ? mpi.Comm_split(parent, *group, 0, &comm_)
                         : mpi.Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, mpi.info_null, &comm_),
                   abort_))
      return false;
  }
  return mpi.Comm_rank(comm_, &rank_) == MPI_SUCCESS && mpi.Comm_size(comm_, &size_) == MPI_SUCCESS;
}

void PrivateRounds::close() noexcept {
  if (comm_ != mpi.comm_null) mpi.Comm_free(&comm_);
}

void PrivateRounds::start_round(ViewPattern pattern, std::span<const double> own,
                                std::span<double> learnt) noexcept {
  const auto bytes = static_cast<int>(own.size_bytes());
  request_ = mpi.request_null;
  if (pattern == ViewPattern::all_to_one) {
    succeeded(mpi.Igather(own.data(), bytes, mpi.byte, learnt.data(), bytes, mpi.byte, 0, comm_, &request_),
              abort_);
  } else if (pattern == ViewPattern::all_to_all) {
    succeeded(mpi.Iallgather(own.data(), bytes, mpi.byte, learnt.data(), bytes, mpi.byte, comm_, &request_),
              abort_);
  } else {
    std::copy(own.begin(), own.end(), learnt.begin());
    succeeded(mpi.Ibcast(learnt.data(), bytes, mpi.byte, 0, comm_, &request_), abort_);
  }
}

void PrivateRounds::start_maximum(std::uint64_t& number) noexcept {
  request_ = mpi.request_null;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE is such a cast.
  succeeded(mpi.Iallreduce(MPI_IN_PLACE, &number, 1, mpi.uint64, mpi.max, comm_, &request_), abort_);
}

bool PrivateRounds::is_done() noexcept { return is_over(request_, abort_); }

void PrivateNetwork::close() noexcept {
  // A collective that was given up cannot be cancelled, and may still be using its communicator.
  if (abort_.is_raised()) return;
  rounds_.close();
  api_.close();
  control_.close();
}

RoundChannel* PrivateNetwork::open_rounds(ViewGroups groups) noexcept {
  return rounds_.open(control_.comm(), control_.rank(), groups) ? &rounds_ : nullptr;
}

// A rank that has given up still enters the barrier, since the others may be unable to see its abort flag.
bool PrivateNetwork::has_everyone_arrived() noexcept {
  if (!arrival_ && control_.comm() != mpi.comm_null) {
    MPI_Request& request = arrival_.emplace();
    succeeded(start_persistently(request, [&] { return mpi.Ibarrier(control_.comm(), &request); }), abort_);
  }
  if (arrival_ && !is_over(*arrival_, abort_)) return false;
  abort_.limit_waits(limit_at_end_);
  return true;
}

bool PrivateNetwork::has_failed(std::optional<std::uint64_t> waiting_since_ns) noexcept {
  return waiting_since_ns ? abort_.is_raised_while_waiting(*waiting_since_ns) : abort_.is_raised();
}

}  // namespace taushim
