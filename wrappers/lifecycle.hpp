#pragma once

#include "core/record/thread_recorder.hpp"

/// What happens around the calls that start and end MPI.
namespace taushim::lifecycle {

void before_init() noexcept;
void after_init(ThreadRecorder& thread, bool succeeded) noexcept;
void before_finalize() noexcept;
void after_finalize(bool succeeded) noexcept;

void before_session_init() noexcept;
/// `session` points to the new handle, or is null if the call failed.
void after_session_init(ThreadRecorder& thread, const void* session) noexcept;
void before_session_finalize() noexcept;
void after_session_finalize() noexcept;

/// Whether this thread is between one of the pairs above.
bool is_under_way() noexcept;

void checkpoint() noexcept;
/// MPI_Pcontrol: 0 pauses, 1 resumes, 2 brings the data file up to date.
void control(int level) noexcept;

}  // namespace taushim::lifecycle
