#include "core/runtime/observe/files/file_calls.hpp"

namespace taushim {

constinit FileCalls FileCalls::instance_{};

// The observer may read a change while it is written, and then finds that its stamp is wrong.
[[gnu::no_sanitize_thread]] void FileCalls::note_change(int descriptor, int folder,
                                                        const char* path) noexcept {
  if (descriptor < 0 || descriptor >= kDescriptors - 1) return;
  Counters& counters = counters_of(descriptor);
  const std::uint64_t number = changes_++;
  auto& [stamp, change] = kept_changes_[number % kKeptChanges];
  stamp.exchange(0);
  change.descriptor = descriptor;
  change.before = counters.load();
  change.generation = ++counters.generation;
  change.folder = folder;
  change.folder_changes = folder_changes_;
  std::size_t length = 0;
  for (; path != nullptr && path[length] != '\0' && length < change.path.size(); ++length)
    change.path[length] = path[length];
  change.path[length < change.path.size() ? length : 0] = '\0';
  stamp.store(number + 1, std::memory_order_release);
}

[[gnu::no_sanitize_thread]] std::optional<FileCalls::Change> FileCalls::change(std::uint64_t number) const {
  const KeptChange& kept = kept_changes_[number % kKeptChanges];
  if (kept.stamp != number + 1) return std::nullopt;
  const Change copy = kept.change;
  std::atomic_thread_fence(std::memory_order_acquire);
  return kept.stamp == number + 1 ? std::optional(copy) : std::nullopt;
}

FileCalls::MainCall FileCalls::main_call() const {
  return {main_call_.since,
          main_call_.operation,
          main_call_.descriptor,
          main_call_.path,
          {main_call_.ip, main_call_.sp, main_call_.fp}};
}

}  // namespace taushim
