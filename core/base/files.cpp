#include "core/base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

namespace taushim {

void throw_file_error(std::string_view action, const Path& path) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), fmt::format("cannot {} {}", action, path.native()));
}

// Without O_NONBLOCK, opening a pipe would wait for a writer that may never come.
File::File(Path path, int flags) : path_(std::move(path)) {
  const bool reads = (flags & O_ACCMODE) == O_RDONLY;
  descriptor_ = TEMP_FAILURE_RETRY(::open(path_.c_str(), flags | O_CLOEXEC | (reads ? O_NONBLOCK : 0), 0666));
  if (descriptor_ < 0) throw_file_error(reads ? "read" : "write", path_);
  if (struct stat status{}; reads && fstat(descriptor_, &status) == 0 && S_ISFIFO(status.st_mode)) {
    ::close(descriptor_);
    throw std::system_error(ESPIPE, std::generic_category(),
                            path_.native() + ": not a regular file, but a pipe");
  }
}

File File::adopt(int descriptor, const char* name) {
  if (descriptor < 0) throw_file_error("make", name);
  try {
    return {descriptor, name};
  } catch (const std::bad_alloc&) {
    ::close(descriptor);
    throw;
  }
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::size_t File::read(char* buffer, std::size_t size) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(descriptor_, buffer + done, size - done));
    if (got < 0) throw_file_error("read", path_);
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  return done;
}

void File::seek(std::uint64_t offset) {
  if (::lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) throw_file_error("seek in", path_);
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (put < 0) throw_file_error("write", path_);
    bytes.remove_prefix(static_cast<std::size_t>(put));
  }
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) throw_file_error("write", path_);
}

std::string read_file(const Path& path, std::size_t limit) {
  File file(path, O_RDONLY);
  std::string bytes;
  struct stat facts {};
  fstat(file.descriptor(), &facts);
  const std::size_t expected = std::min(static_cast<std::size_t>(facts.st_size), limit);
  // Files under /proc report no size, so the buffer grows until a read falls short.
  for (std::size_t used = 0; used == bytes.size();) {
    const auto room = std::max<std::size_t>({used, expected + 1, 4000});
    bytes.resize(used + room);
    const std::size_t got = file.read(bytes.data() + used, room);
    used += got;
    if (used > limit)
      throw std::runtime_error(fmt::format("{} is longer than {} bytes", path.native(), limit));
    if (got < room) {
      bytes.resize(used);
      break;
    }
  }
  return bytes;
}

std::optional<std::string> try_read_file(const Path& path) {
  try {
    return read_file(path);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

std::set<std::string> names_in(const Path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  if (!entries) throw_file_error("read the folder", folder);
  std::set<std::string> names;
  const dirent* entry = nullptr;
  for (errno = 0; (entry = readdir(entries.get())) != nullptr; errno = 0) {
    if (entry->d_name[0] != '.') names.emplace(entry->d_name);
  }
  if (errno != 0) throw_file_error("read the folder", folder);
  return names;
}

Path folder_from(const Path& start, const Path& typed) {
  // With a slash at its end, GCC 12's library would crash if it ran out of memory while appending a name.
  Path folder = (start / typed).lexically_normal();
  return folder.has_filename() ? folder : folder.parent_path();
}

void make_folders(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw std::system_error(error, "cannot make the folder " + path.native());
}

}  // namespace taushim
