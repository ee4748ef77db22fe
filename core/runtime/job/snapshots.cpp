#include "core/runtime/job/snapshots.hpp"

#include <fcntl.h>

#include <algorithm>

#include "core/base/output.hpp"
#include "core/format/record_bytes.hpp"
#include "core/format/record_walk.hpp"
#include "core/runtime/record/live_copy.hpp"

namespace taushim {

std::chrono::milliseconds Snapshots::interval_for(int world_size) {
  return std::chrono::milliseconds(std::max(2000LL, 5LL * world_size));
}

void Snapshots::write() {
  const std::uint64_t cpu_before = thread_cpu_nanoseconds();
  const std::string copy = block_.copy();
  std::string_view records = copy;
  const auto header = format::take<format::Header>(records);
  const std::uint64_t calls = calls_in_records(records);
  try {
    write_file(path_, copy);
  } catch (const std::system_error&) {
    mark_as_behind(calls);
    throw;
  }
  saved_ = {header, calls};
  last_cost_ = std::chrono::nanoseconds(thread_cpu_nanoseconds() - cpu_before);
}

// In place, which needs no more room on the disk.
void Snapshots::mark_as_behind(std::uint64_t calls) const noexcept {
  if (!saved_) return;
  format::Header header = saved_->header;
  header.flags |= format::outgrew_file;
  header.unsaved_calls = calls - std::min(calls, saved_->calls);
  try {
    File file(path_, O_WRONLY);
    file.write(format::bytes_of(header));
    file.close();
  } catch (const std::exception&) {
    // The file is then just old.
  }
}

}  // namespace taushim
