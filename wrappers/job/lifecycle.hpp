#pragma once

#include "core/runtime/record/thread_recorder.hpp"
#include "wrappers/library.hpp"

/// What happens around the calls that start and end MPI.
///
/// The run begins when the first MPI_Init or MPI_Session_init returns. It ends at the start of the call that
/// closes the last session or the world model. The time of calls in between that start or end a part of MPI,
/// including the tools interface, is left out of the run.
namespace taushim::lifecycle {

/// MPI-4's MPI_Session, which our mpi.h may lack. Its handles have the same representation as MPI_Comm.
using SessionHandle = MPI_Comm;

/// Call these around every call that starts or ends a part of MPI, including its hooks below.
void enter() noexcept;
void leave() noexcept;
/// Whether this thread is between `enter` and `leave`.
inline bool is_under_way() noexcept { return taushim_thread.starts_and_ends != 0; }

void before_init() noexcept;
void after_init(ThreadRecorder& thread, bool succeeded) noexcept;
void before_finalize() noexcept;
void after_finalize(ThreadRecorder& thread, bool succeeded) noexcept;

void before_session_init() noexcept;
void after_session_init(ThreadRecorder& thread, SessionHandle handle) noexcept;
/// `handle` is the application's own argument, so it may be null or invalid.
void before_session_finalize(const SessionHandle* handle) noexcept;
void after_session_finalize(ThreadRecorder& thread) noexcept;

/// Returns whether this call ends the roll call, in which case `after_comm_from_group` must follow.
bool before_comm_from_group(MPI_Group group, const char* tag) noexcept;
void after_comm_from_group(MPI_Comm made) noexcept;
void before_disconnect(ThreadRecorder& thread, MPI_Comm comm) noexcept;

void before_abort(int code) noexcept;
/// MPI_Pcontrol: 0 pauses, 1 resumes, 2 brings the data file up to date.
void control(int level) noexcept;

}  // namespace taushim::lifecycle
