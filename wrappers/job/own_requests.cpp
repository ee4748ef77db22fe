#include "wrappers/job/own_requests.hpp"

#include "core/base/clock.hpp"

namespace taushim {

bool wait_for_own(MPI_Request& request, MPI_Status& status, AbortFlag& abort) noexcept {
  const std::uint64_t since = monotonic_nanoseconds();
  for (int is_complete = 0; succeeded(mpi.Test(&request, &is_complete, &status), abort);) {
    if (is_complete != 0) return true;
    if (abort.is_raised_while_waiting(since)) break;
  }
  return false;
}

bool copy_communicator(MPI_Comm parent, MPI_Comm& copy, AbortFlag& abort) noexcept {
  if (abort.is_raised()) return false;
  const ErrorsReturned errors(parent);
  MPI_Request request = mpi.request_null;
  MPI_Status status{};
  return succeeded(start_persistently(request, [&] { return mpi.Comm_idup(parent, &copy, &request); }),
                   abort) &&
         wait_for_own(request, status, abort) &&
         succeeded(mpi.Comm_set_errhandler(copy, mpi.errors_return), abort);
}

ErrorsReturned::ErrorsReturned(MPI_Comm comm) noexcept
    : comm_(comm), has_handler_(mpi.Comm_get_errhandler(comm, &handler_) == MPI_SUCCESS) {
  if (has_handler_) mpi.Comm_set_errhandler(comm, mpi.errors_return);
}

ErrorsReturned::~ErrorsReturned() {
  if (!has_handler_) return;
  mpi.Comm_set_errhandler(comm_, handler_);
  mpi.Errhandler_free(&handler_);
}

bool succeeded(int result, AbortFlag& abort) noexcept {
  if (result != MPI_SUCCESS) abort.raise(result);
  return result == MPI_SUCCESS;
}

bool send_own(decltype(mpi.Isend) start, std::string_view bytes, int to, int tag, MPI_Comm comm,
              AbortFlag& abort) noexcept {
  MPI_Request request = mpi.request_null;
  MPI_Status status{};
  if (!succeeded(start(bytes.data(), static_cast<int>(bytes.size()), mpi.byte, to, tag, comm, &request),
                 abort))
    return false;
  if (wait_for_own(request, status, abort)) return true;
  if (request != mpi.request_null) mpi.Request_free(&request);
  return false;
}

bool receive_own(std::span<char> buffer, int from, int tag, MPI_Comm comm, MPI_Status& status,
                 AbortFlag& abort) noexcept {
  MPI_Request request = mpi.request_null;
  if (!succeeded(
          mpi.Irecv(buffer.data(), static_cast<int>(buffer.size()), mpi.byte, from, tag, comm, &request),
          abort))
    return false;
  if (wait_for_own(request, status, abort)) return true;
  if (request != mpi.request_null && mpi.Cancel(&request) == MPI_SUCCESS) mpi.Wait(&request, &status);
  return false;
}

}  // namespace taushim
