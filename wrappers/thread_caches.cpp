#include "wrappers/thread_caches.hpp"

#include <pthread.h>

#include <memory>
#include <optional>

#include "core/base/guest.hpp"
#include "core/job/session.hpp"
#include "wrappers/call.hpp"

namespace taushim {
namespace {

void end_this_thread(void* marker);

std::optional<pthread_key_t> exit_key() {
  static const auto key = []() -> std::optional<pthread_key_t> {
    pthread_key_t made{};
    return pthread_key_create(&made, end_this_thread) == 0 ? std::optional(made) : std::nullopt;
  }();
  return key;
}

// Other destructors may still call MPI, so this waits for the second round of them.
void end_this_thread(void* marker) {
  if (marker != taushim_thread.caches) {
    pthread_setspecific(*exit_key(), taushim_thread.caches);
    return;
  }
  Session::instance()->recorder().end_thread(*this_thread_recorder());
  delete &this_thread_caches();
  taushim_thread.recorder = nullptr;
  taushim_thread.caches = nullptr;
}

}  // namespace

void begin_this_thread(Recorder& recorder) noexcept {
  const ErrnoScope keep_errno;
  try {
    auto caches = std::make_unique<ThreadCaches>();
    if (ThreadRecorder* const thread = recorder.begin_thread()) {
      taushim_thread.recorder = thread;
      taushim_thread.caches = caches.release();
      if (const auto key = exit_key()) pthread_setspecific(*key, thread);
      return;
    }
  } catch (const std::bad_alloc&) {
    // Counted below.
  }
  recorder.count_drop();
}

}  // namespace taushim
