#include "core/runtime/observe/files/file_calls.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace taushim {

constinit FileCalls FileCalls::instance_{};

bool FileCalls::is_file(std::string_view path) {
  const auto starts = [&](std::string_view start) { return path.starts_with(start); };
  return starts("/dev/shm/") || starts("(") ||
         (starts("/") && std::ranges::none_of(std::array{"/dev/", "/proc/", "/sys/", "/memfd:"}, starts));
}

void FileCalls::count_open(int folder, const char* path) noexcept {
  opens_.fetch_add(1, kRelaxed);
  // The same relative path means another file once its folder has changed.
  std::uint64_t hash = path[0] == '/' ? 0
                       : folder < 0   ? folder_changes_.load()
                                      : counters_of(folder).generation.load();
  for (; *path != '\0'; ++path) hash = mixed(hash, static_cast<std::uint8_t>(*path));
  hash = mixed(mixed(hash, 0), 0);
  auto& longest_run = sketch_[hash >> 52];
  const auto run = static_cast<std::uint8_t>(std::countl_zero(hash << 12 | 1) + 1);
  if (run > longest_run.load(kRelaxed)) longest_run.store(run, kRelaxed);
}

double FileCalls::paths_opened() const {
  const auto registers = static_cast<double>(sketch_.size());
  double sum = 0, empty = 0;
  for (const std::uint8_t run : sketch_) {
    sum += 1 / static_cast<double>(std::uint64_t{1} << run);
    empty += run == 0 ? 1 : 0;
  }
  const double many = 0.7213 * registers * registers / sum;
  const double estimate =
      many <= 2.5 * registers && empty > 0 ? registers * std::log(registers / empty) : many;
  return std::min(std::round(estimate), static_cast<double>(opens_));
}

// The observer may read a change while it is written, and then finds that its stamp is wrong.
[[gnu::no_sanitize_thread]] void FileCalls::note_change(int descriptor, int folder, const char* path,
                                                        Caller opener) noexcept {
  const bool is_open = descriptor >= 0 && path != nullptr && opener != Caller::not_the_program &&
                       (path[0] != '/' || is_file(path));
  if (is_open) count_open(folder, path);
  if (descriptor < 0 || descriptor >= kDescriptors - 1) return;
  Counters& counters = counters_of(descriptor);
  counters.was_opened_as_file.store(is_open, kRelaxed);
  const std::uint64_t number = changes_++;
  auto& [stamp, change] = kept_changes_[number % kKeptChanges];
  stamp.exchange(0);
  change.descriptor = descriptor;
  change.before = counters.load();
  change.generation = ++counters.generation;
  change.folder = folder;
  change.is_open = is_open;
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
