#include "wrappers/private_network.hpp"

#include <algorithm>

namespace taushim {
namespace {

// A request that failed is over too, so that nobody waits for it.
bool is_over(MPI_Request& request) {
  int is_complete = 0;
  MPI_Status status{};
  return mpi.Test(&request, &is_complete, &status) != MPI_SUCCESS || is_complete != 0;
}

}  // namespace

bool PrivateRounds::open(MPI_Comm parent, std::optional<int> group) noexcept {
  const int result = group ? mpi.Comm_split(parent, *group, 0, &comm_)
                           : mpi.Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, mpi.info_null, &comm_);
  return result == MPI_SUCCESS && mpi.Comm_rank(comm_, &rank_) == MPI_SUCCESS &&
         mpi.Comm_size(comm_, &size_) == MPI_SUCCESS;
}

void PrivateRounds::close() noexcept {
  if (comm_ != mpi.comm_null) mpi.Comm_free(&comm_);
}

void PrivateRounds::start_round(ViewPattern pattern, std::span<const double> own,
                                std::span<double> learnt) noexcept {
  const auto bytes = static_cast<int>(own.size_bytes());
  request_ = mpi.request_null;
  if (pattern == ViewPattern::all_to_one) {
    mpi.Igather(own.data(), bytes, mpi.byte, learnt.data(), bytes, mpi.byte, 0, comm_, &request_);
  } else if (pattern == ViewPattern::all_to_all) {
    mpi.Iallgather(own.data(), bytes, mpi.byte, learnt.data(), bytes, mpi.byte, comm_, &request_);
  } else {
    std::copy(own.begin(), own.end(), learnt.begin());
    mpi.Ibcast(learnt.data(), bytes, mpi.byte, 0, comm_, &request_);
  }
}

void PrivateRounds::start_barrier() noexcept {
  request_ = mpi.request_null;
  mpi.Ibarrier(comm_, &request_);
}

bool PrivateRounds::is_done() noexcept { return is_over(request_); }

void PrivateNetwork::close() noexcept {
  rounds_.close();
  api_.close();
  control_.close();
}

RoundChannel* PrivateNetwork::open_rounds(std::optional<int> group) noexcept {
  return rounds_.open(control_.comm(), group) ? &rounds_ : nullptr;
}

bool PrivateNetwork::has_everyone_arrived() noexcept {
  if (!arrival_) mpi.Ibarrier(control_.comm(), &arrival_.emplace(mpi.request_null));
  return is_over(*arrival_);
}

}  // namespace taushim
