#include "wrappers/job/roll_call_messages.hpp"

#include <span>
#include <utility>

#include "core/base/clock.hpp"

namespace taushim {
namespace {

// Any tag would do, since these messages come before all of the application's. But a receive stays open if
// its sender turns out to have no shim, so the tag is one that no program is likely to use.
int unusual_tag(MPI_Comm comm) {
  constexpr int kAllowedEverywhere = 32749;
  const ErrorsReturned errors(comm);
  const int* largest = nullptr;
  int is_known = 0;
  if (mpi.Comm_get_attr(comm, MPI_TAG_UB, &largest, &is_known) != MPI_SUCCESS || is_known == 0)
    return kAllowedEverywhere;
  return *largest / 1009 * 739;
}

}  // namespace

MpiRollCallMessages::MpiRollCallMessages(MPI_Comm comm, bool has_world, AbortFlag& abort) noexcept
    : comm_(comm), has_world_(has_world), abort_(abort), tag_(unusual_tag(comm)) {}

void MpiRollCallMessages::listen_to(int rank) noexcept {
  const ErrorsReturned errors(comm_);
  since_ns_ = monotonic_nanoseconds();
  for (const Step step : {greeting, vote}) {
    Receive& receive = receives_[count_++] = {rank, step};
    const auto start = [&] {
      return mpi.Irecv(&receive.value, 1, mpi.byte, rank, tag_, comm_, &receive.request);
    };
    succeeded(start_persistently(receive.request, start), abort_);
  }
}

void MpiRollCallMessages::send(int rank, bool value) noexcept {
  const ErrorsReturned errors(comm_);
  MPI_Request request = mpi.request_null;
  const auto start = [&] { return mpi.Isend(value ? "y" : "n", 1, mpi.byte, rank, tag_, comm_, &request); };
  if (succeeded(start_persistently(request, start), abort_)) mpi.Request_free(&request);
}

std::optional<bool> MpiRollCallMessages::received(int rank, Step step) noexcept {
  const ErrorsReturned errors(comm_);
  // The greeting is asked for too, so that its request is freed.
  std::optional<bool> value;
  for (Receive& receive : std::span(receives_).first(count_)) {
    if (receive.rank != rank) continue;
    int is_complete = 0;
    MPI_Status status{};
    if (receive.request != mpi.request_null)
      succeeded(mpi.Test(&receive.request, &is_complete, &status), abort_);
    if (receive.step == step && receive.request == mpi.request_null && receive.value != kNothing)
      value = receive.value == 'y';
  }
  return value;
}

// What makes a library fail at that, a lack of memory or of context ids, shows on MPI_COMM_SELF too.
bool MpiRollCallMessages::is_able() noexcept {
  if (!has_world_) return !abort_.is_raised();
  return copy_communicator(mpi.self, trial_, abort_) && mpi.Comm_free(&trial_) == MPI_SUCCESS;
}

void MpiRollCallMessages::stop_listening() noexcept {
  for (Receive& receive : std::span(receives_).first(std::exchange(count_, 0))) {
    MPI_Status status{};
    if (receive.request != mpi.request_null && mpi.Cancel(&receive.request) == MPI_SUCCESS)
      mpi.Wait(&receive.request, &status);
  }
}

}  // namespace taushim
