#include "core/runtime/api/this_thread.hpp"

#include <pthread.h>

#include <optional>

#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"

namespace taushim {
namespace {

void end_this_thread(void* marker);

std::optional<pthread_key_t> exit_key() {
  static const auto key = []() -> std::optional<pthread_key_t> {
    // A child shares its parent's mapped file, and must not record in it.
    pthread_atfork(nullptr, nullptr, [] { taushim_thread.recorder = nullptr; });
    pthread_key_t made{};
    return pthread_key_create(&made, end_this_thread) == 0 ? std::optional(made) : std::nullopt;
  }();
  return key;
}

// Other thread-specific destructors may still call MPI, so this defers to their second round.
void end_this_thread(void* marker) {
  if (marker != &taushim_thread) {
    pthread_setspecific(*exit_key(), &taushim_thread);
    return;
  }
  if (this_thread_recorder() != nullptr)
    ProcessMeasurement::instance()->recorder().threads().end_thread(*this_thread_recorder());
  taushim_thread.recorder = nullptr;
}

}  // namespace

const Site* open_site_of_this_thread() {
  return this_thread_recorder() != nullptr ? this_thread_recorder()->open_site() : nullptr;
}

ThreadRecorder* begin_this_thread(Recorder& recorder) noexcept {
  const ErrnoScope keep_errno;
  ThreadRecorder* const thread = recorder.threads().begin_thread();
  if (thread == nullptr) {
    recorder.annotations().count_drop();
    return nullptr;
  }
  taushim_thread.recorder = thread;
  if (const auto key = exit_key()) pthread_setspecific(*key, thread);
  return thread;
}

}  // namespace taushim
