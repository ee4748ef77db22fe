#include "wrappers/private_network.hpp"

#include <algorithm>
#include <thread>

namespace taushim {
namespace {

// Any tag would do, since this message comes before all of the application's messages.
constexpr int kVerdictTag = 32749;

// A request that failed is over too, so that nobody waits for it.
bool is_over(MPI_Request& request, AbortFlag& abort) {
  int is_complete = 0;
  MPI_Status status{};
  return abort.is_raised() || !succeeded(mpi.Test(&request, &is_complete, &status), abort) ||
         is_complete != 0;
}

}  // namespace

void MpiVerdictMessages::send(int rank) noexcept {
  const ErrorsReturned errors(comm_);
  MPI_Request request = mpi.request_null;
  if (succeeded(mpi.Isend("", 0, mpi.byte, rank, kVerdictTag, comm_, &request), abort_))
    mpi.Request_free(&request);
}

bool MpiVerdictMessages::has_arrived(int rank) noexcept {
  const ErrorsReturned errors(comm_);
  int is_there = 0;
  MPI_Status status{};
  return mpi.Iprobe(rank, kVerdictTag, comm_, &is_there, &status) == MPI_SUCCESS && is_there != 0;
}

void MpiVerdictMessages::receive(int rank) noexcept {
  const ErrorsReturned errors(comm_);
  MPI_Status status{};
  if (receive_own({}, rank, kVerdictTag, comm_, status, abort_)) return;
  // The application must not get our message, so even after a failure it is looked for a while longer.
  for (int tries = 0; tries < 1000; ++tries) {
    if (has_arrived(rank) && receive_own({}, rank, kVerdictTag, comm_, status, abort_)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool PrivateRounds::open(MPI_Comm parent, int rank, std::optional<ViewGroups> groups) noexcept {
  // A rank that does not know the groups must still make the same call as the others.
  const ErrorsReturned errors(parent);
  const std::optional<int> group = groups ? groups->group_of(rank) : MPI_UNDEFINED;
  if (!succeeded(mpi.Comm_split(parent, group.value_or(0), 0, &comm_), abort_)) comm_ = mpi.comm_null;
  if (comm_ != mpi.comm_null && !group) {
    MPI_Comm all = comm_;
    if (!succeeded(mpi.Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, mpi.info_null, &comm_), abort_))
      comm_ = mpi.comm_null;
    mpi.Comm_free(&all);
  }
  return comm_ != mpi.comm_null && mpi.Comm_rank(comm_, &rank_) == MPI_SUCCESS &&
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

RoundChannel* PrivateNetwork::open_rounds(std::optional<ViewGroups> groups) noexcept {
  return rounds_.open(parent_, control_.rank(), groups) ? &rounds_ : nullptr;
}

bool PrivateNetwork::has_everyone_arrived() noexcept {
  if (abort_.is_raised()) return true;
  if (!arrival_) succeeded(mpi.Ibarrier(control_.comm(), &arrival_.emplace(mpi.request_null)), abort_);
  return is_over(*arrival_, abort_);
}

bool PrivateNetwork::has_failed(std::optional<std::uint64_t> waiting_since_ns) noexcept {
  return waiting_since_ns ? abort_.is_raised_while_waiting(*waiting_since_ns) : abort_.is_raised();
}

}  // namespace taushim
