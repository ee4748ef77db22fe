#pragma once

#include <array>

#include "core/record/pair_index.hpp"
#include "core/record/recorder.hpp"
#include "shim/backend.h"
#include "wrappers/communicators.hpp"

namespace taushim {

/// What a thread remembers about MPI, so that its common calls take no lock.
struct ThreadCaches {
  struct KnownCommunicator {
    std::uintptr_t handle = 0;
    /// How many communicators had been freed when this was looked up. Any free outdates it.
    std::uint64_t generation = 0;
    Communicator facts;
  };
  std::array<KnownCommunicator, 64> communicators;
  PairIndex<const bool> inner_calls;
};

/// Only on a thread that has a recorder.
inline ThreadCaches& this_thread_caches() { return *static_cast<ThreadCaches*>(taushim_thread.caches); }

/// Gives the calling thread its recorder and caches until it ends, if there is room.
void begin_this_thread(Recorder& recorder) noexcept;

}  // namespace taushim
