#pragma once

#include <span>
#include <string_view>

#include "core/runtime/messages/abort_flag.hpp"
#include "wrappers/library.hpp"

// Helpers for our own MPI calls, whose errors must neither end the job nor leave a rank waiting for ever.
namespace taushim {

/// While this object lives, errors on one of the application's communicators are returned to us.
class ErrorsReturned {
 public:
  explicit ErrorsReturned(MPI_Comm comm) noexcept;
  ErrorsReturned(const ErrorsReturned&) = delete;
  ErrorsReturned& operator=(const ErrorsReturned&) = delete;
  ~ErrorsReturned();

 private:
  MPI_Comm comm_;
  MPI_Errhandler handler_{};
  bool has_handler_;
};

/// Raises the flag unless `result` is success, and returns whether it was.
bool succeeded(int result, AbortFlag& abort) noexcept;

/// Returns false if the request fails or the flag is raised.
bool wait_for_own(MPI_Request& request, MPI_Status& status, AbortFlag& abort) noexcept;

/// Retries a call that starts a request, since its failure would leave other ranks waiting. A call that fails
/// without creating a request has not communicated, so it is safe to repeat.
template <class Start>
int start_persistently(MPI_Request& request, Start start) noexcept {
  int result = MPI_SUCCESS;
  request = mpi.request_null;
  for (int tries = 0; tries < 3 && request == mpi.request_null; ++tries) result = start();
  return request == mpi.request_null ? result : MPI_SUCCESS;
}

/// Collective over `parent`. Unlike MPI_Comm_dup it stops waiting if the flag is raised, after which the
/// library may still write to `copy`.
bool copy_communicator(MPI_Comm parent, MPI_Comm& copy, AbortFlag& abort) noexcept;

/// These wait until the message has gone or come, and return false if it fails or the flag is raised. The
/// library may go on reading the bytes of a send that fails, so they must never be freed.
bool send_own(decltype(mpi.Isend) start, std::string_view bytes, int to, int tag, MPI_Comm comm,
              AbortFlag& abort) noexcept;
bool receive_own(std::span<char> buffer, int from, int tag, MPI_Comm comm, MPI_Status& status,
                 AbortFlag& abort) noexcept;

}  // namespace taushim
