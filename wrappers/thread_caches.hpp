#pragma once

#include <array>

#include "core/base/pair_index.hpp"
#include "core/runtime/api/this_thread.hpp"
#include "wrappers/communicators.hpp"
#include "wrappers/forms/request_arrays.hpp"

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
  ArrayPool<WatchedRequests> watched;
  ArrayPool<TakenRequests> taken;
};

/// Use only inside a call that is watched. The caches last as long as the thread's recorder.
inline ThreadCaches& this_thread_caches() {
  return *static_cast<ThreadCaches*>(this_thread_recorder()->mpi_caches);
}

}  // namespace taushim
