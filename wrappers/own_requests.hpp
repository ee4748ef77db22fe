#pragma once

#include <span>
#include <string_view>

#include "core/runtime/messages/abort_flag.hpp"
#include "wrappers/library.hpp"

// Our own use of MPI. No error of it may end the job, and none may leave another rank waiting for ever.
namespace taushim {

/// While one lives, errors on one of the application's communicators are returned to us.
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

/// These wait until the message has gone or come, and return false if it fails or the flag is raised. The
/// library may go on reading the bytes of a send that fails, so they must never be freed.
bool send_own(decltype(mpi.Isend) start, std::string_view bytes, int to, int tag, MPI_Comm comm,
              AbortFlag& abort) noexcept;
bool receive_own(std::span<char> buffer, int from, int tag, MPI_Comm comm, MPI_Status& status,
                 AbortFlag& abort) noexcept;

}  // namespace taushim
