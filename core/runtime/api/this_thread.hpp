#pragma once

#include "core/runtime/record/recorder.hpp"
#include "shim/backend.h"

namespace taushim {

/// Null until the thread's first call.
inline ThreadRecorder* this_thread_recorder() {
  return static_cast<ThreadRecorder*>(taushim_thread.recorder);
}

/// Safe in a signal handler.
const Site* open_site_of_this_thread();

/// Gives the calling thread a recorder until it ends. Null if there is no room.
ThreadRecorder* begin_this_thread(Recorder& recorder) noexcept;

inline ThreadRecorder* recorder_of_this_thread(Recorder& recorder) {
  return this_thread_recorder() != nullptr ? this_thread_recorder() : begin_this_thread(recorder);
}

}  // namespace taushim
