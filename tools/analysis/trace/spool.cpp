#include "tools/analysis/trace/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "core/base/environment.hpp"

namespace taushim::trace {

std::uint64_t Spool::append(std::string_view bytes) {
  if (!file_ && size_ + bytes.size() > in_memory_) open_file();
  if (file_) {
    file_->seek(size_ - memory_.size());
    file_->write(bytes);
  } else {
    memory_ += bytes;
  }
  return std::exchange(size_, size_ + bytes.size());
}

void Spool::read(std::uint64_t offset, char* buffer, std::size_t size) {
  if (offset + size <= memory_.size()) {
    memory_.copy(buffer, size, offset);
    return;
  }
  file_->seek(offset - memory_.size());
  if (file_->read(buffer, size) != size) throw std::runtime_error(file_->path().native() + " has shrunk");
}

void Spool::open_file() {
  const std::string folder(value_of(current_environment(), "TMPDIR"));
  std::string name = Path(folder.empty() ? "/tmp" : folder) / "taushim-spool-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) throw_file_error("make a temporary file (see TMPDIR) in", Path(name).parent_path());
  ::close(descriptor);
  file_.emplace(name, O_RDWR | O_NOFOLLOW);
  ::unlink(name.c_str());
}

}  // namespace taushim::trace
