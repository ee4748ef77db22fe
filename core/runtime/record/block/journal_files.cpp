#include "core/runtime/record/block/journal_files.hpp"

#include <fcntl.h>

#include <utility>

#include "core/base/guest.hpp"
#include "core/format/folder/run_layout.hpp"

namespace taushim {

void JournalFiles::open_in(const Path& run, int rank) {
  const std::lock_guard lock(mutex_);
  run_ = run;
  rank_ = rank;
  is_closed_ = true;  // A journal must not go on past a hole.
  for (const auto& [thread, bytes] : std::exchange(held_, {})) write(thread, 0, bytes);
  is_closed_ = false;
}

void JournalFiles::hold(std::uint32_t thread, std::string_view bytes) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  if (held_bytes_ + bytes.size() > kMostBytes) throw std::runtime_error("it passed 64 MiB before MPI_Init");
  held_[thread].append(bytes);
  held_bytes_ += bytes.size();
}

void JournalFiles::write(std::uint32_t thread, std::uint64_t offset, std::string_view bytes) const {
  const Path path = thread == kCommunicators ? layout::communicators_file(run_, rank_)
                                             : layout::journal_file(run_, rank_, thread);
  // A file that was removed is not made again, as it would start with a hole.
  File file(path, offset == 0 ? O_WRONLY | O_CREAT : O_WRONLY);
  if (offset != 0) file.seek(offset);
  file.write(bytes);
  file.close();
}

bool JournalFiles::store(std::uint32_t thread, std::uint64_t offset, std::string_view bytes) noexcept {
  if ((taken_ += bytes.size()) > limit_) return false;
  const GuestScope guest;
  std::unique_lock lock(mutex_);
  if (is_closed_) return false;
  try {
    try {
      if (run_.empty()) {
        hold(thread, bytes);
      } else {
        lock.unlock();
        write(thread, offset, bytes);
      }
      return true;
    } catch (const std::runtime_error& error) {
      if (!lock.owns_lock()) lock.lock();
      failure_ = error.what();
    }
  } catch (const std::bad_alloc&) {
    // The journal is marked as truncated all the same.
  }
  return false;
}

void JournalFiles::close(std::string cause) {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  held_.clear();
  if (taken_ != 0) failure_ = std::move(cause);
}

std::optional<std::string> JournalFiles::failure() {
  const std::lock_guard lock(mutex_);
  return failure_;
}

}  // namespace taushim
