#include "core/record/journal_files.hpp"

#include <fcntl.h>

#include "core/base/guest.hpp"
#include "core/data/run_layout.hpp"

namespace taushim {

void JournalFiles::open_in(const Path& run, int rank) {
  const std::lock_guard lock(mutex_);
  run_ = run;
  rank_ = rank;
}

bool JournalFiles::store(std::uint32_t thread, std::uint64_t offset, std::string_view bytes) noexcept {
  if ((taken_ += bytes.size()) > limit_) return false;
  const GuestScope guest;
  std::unique_lock lock(mutex_);
  if (is_closed_) return false;
  try {
    try {
      if (run_.empty()) throw std::runtime_error("there is no folder to hold it");
      const Path path = layout::journal_file(run_, rank_, thread);
      lock.unlock();
      // A file that was removed is not made again, as it would start with a hole.
      File file(path, offset == 0 ? O_WRONLY | O_CREAT : O_WRONLY);
      file.seek(offset);
      file.write(bytes);
      file.close();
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
  if (taken_ != 0) failure_ = std::move(cause);
}

std::optional<std::string> JournalFiles::failure() {
  const std::lock_guard lock(mutex_);
  return failure_;
}

}  // namespace taushim
