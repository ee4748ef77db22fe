#include "core/base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "core/base/file_requests.hpp"
#include "core/base/text.hpp"

namespace taushim {

void throw_file_error(std::string_view action, const Path& path) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), fmt::format("cannot {} {}", action, path.native()));
}

namespace {

// A request has its own copy of the bytes, so large ones go in pieces.
constexpr std::size_t kLargestRequest = std::size_t{1} << 20;

bool may_stall(const Path& path) {
  return !path.native().starts_with("/proc/") && !path.native().starts_with("/sys/");
}

bool is_readable_to_its_end(const struct stat& status) {
  const bool is_null_device = S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
  return S_ISREG(status.st_mode) || is_null_device;
}

// Linux closes the descriptor even if the call is interrupted, so it must not be repeated.
int close_once(int descriptor) { return ::close(descriptor) == 0 || errno == EINTR ? 0 : -1; }

std::set<std::string> list_folder(const Path& folder) {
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

template <class Call>
int request_for_path(const Path& path, Call call) noexcept {
  if (!FileRequestRunner::is_needed()) return request_call([&] { return call(path.c_str()); });
  try {
    return request_call([name = path.native(), call] { return call(name.c_str()); });
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
    return -1;
  }
}

}  // namespace

FileRequestRunner*& FileRequestRunner::of_process() noexcept {
  static constinit FileRequestRunner* runner = nullptr;
  return runner;
}

bool is_absent(const Path& path) noexcept { return files::access(path, F_OK) != 0 && errno == ENOENT; }

int files::access(const Path& path, int mode) noexcept {
  return request_for_path(path, [mode](const char* name) { return ::access(name, mode); });
}

int files::lstat(const Path& path, struct stat& status) noexcept {
  const auto found = unless_it_throws([] { return std::make_shared<struct stat>(); });
  errno = ENOMEM;
  if (!found ||
      request_for_path(path, [found](const char* name) { return ::lstat(name, found->get()); }) != 0)
    return -1;
  status = **found;
  return 0;
}

int files::mkdir(const Path& path, mode_t mode) noexcept {
  return request_for_path(path, [mode](const char* name) { return ::mkdir(name, mode); });
}

int files::rmdir(const Path& path) noexcept { return request_for_path(path, ::rmdir); }

int files::unlink(const Path& path) noexcept { return request_for_path(path, ::unlink); }

int files::rename(const Path& from, const Path& to) noexcept {
  const auto target = unless_it_throws([&] { return std::make_shared<std::string>(to.native()); });
  errno = ENOMEM;
  return !target ? -1 : request_for_path(from, [target](const char* name) {
    return ::rename(name, (*target)->c_str());
  });
}

// The request's time-out grows by a second for each megabyte.
template <class Call>
auto File::call(Call on_descriptor, std::size_t bytes) const noexcept {
  auto once = [on_descriptor = std::move(on_descriptor), descriptor = descriptor_] {
    return TEMP_FAILURE_RETRY(on_descriptor(descriptor));
  };
  if (!needs_requests_ && (!may_stall(path_) || FileRequestRunner::is_needed())) return once();
  return request_call(std::move(once), std::chrono::milliseconds(bytes >> 10));
}

// Without O_NONBLOCK, opening a pipe would wait for a writer that may never come.
File::File(Path path, int flags) : path_(std::move(path)) {
  const bool reads = (flags & O_ACCMODE) == O_RDONLY;
  const auto open_file = [flags, reads](const char* name) {
    const int descriptor =
        TEMP_FAILURE_RETRY(::open(name, flags | O_CLOEXEC | (reads ? O_NONBLOCK | O_NOCTTY : 0), 0666));
    struct stat status {};
    if (descriptor < 0 || !reads || fstat(descriptor, &status) != 0 || is_readable_to_its_end(status))
      return descriptor;
    ::close(descriptor);
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENOTSUP;
    return -1;
  };
  needs_requests_ = may_stall(path_) && FileRequestRunner::is_needed();
  if (needs_requests_) FileRequestRunner::of_process()->count_open_files(+1);
  descriptor_ = may_stall(path_) ? request_for_path(path_, open_file) : open_file(path_.c_str());
  if (descriptor_ >= 0) return;
  if (needs_requests_) FileRequestRunner::of_process()->count_open_files(-1);
  if (errno == ENOTSUP)
    throw std::system_error(ENOTSUP, std::generic_category(),
                            path_.native() + ": not a regular file, but a pipe or a device");
  throw_file_error(reads ? "read" : "write", path_);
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
  if (descriptor_ >= 0) call(close_once);
  if (needs_requests_) FileRequestRunner::of_process()->count_open_files(-1);
}

struct stat File::status() const {
  const auto found = std::make_shared<struct stat>();
  if (call([found](int file) { return fstat(file, found.get()); }) != 0) throw_file_error("examine", path_);
  return *found;
}

std::size_t File::read(char* buffer, std::size_t size) {
  std::size_t done = 0;
  while (done < size) {
    const std::size_t wanted = needs_requests_ ? std::min(size - done, kLargestRequest) : size - done;
    const auto copy = needs_requests_ ? std::make_shared<std::string>(wanted, '\0') : nullptr;
    char* const place = copy ? copy->data() : buffer + done;
    const ssize_t got = call([copy, place, wanted](int file) { return ::read(file, place, wanted); }, wanted);
    if (got < 0) throw_file_error("read", path_);
    if (got == 0) break;
    if (copy) copy->copy(buffer + done, static_cast<std::size_t>(got));
    done += static_cast<std::size_t>(got);
  }
  return done;
}

void File::seek(std::uint64_t offset) {
  if (call([offset](int file) { return ::lseek(file, static_cast<off_t>(offset), SEEK_SET); }) < 0)
    throw_file_error("seek in", path_);
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto copy =
        needs_requests_ ? std::make_shared<std::string>(bytes.substr(0, kLargestRequest)) : nullptr;
    const std::string_view piece = copy ? *copy : bytes;
    const ssize_t put =
        call([copy, piece](int file) { return ::write(file, piece.data(), piece.size()); }, piece.size());
    if (put < 0) throw_file_error("write", path_);
    written_ += static_cast<std::size_t>(put);
    bytes.remove_prefix(static_cast<std::size_t>(put));
  }
}

// A network file system sends what has been written when the file is closed.
void File::close() {
  const auto result = call(close_once, written_);
  descriptor_ = -1;
  if (result != 0) throw_file_error("write", path_);
}

std::string read_file(const Path& path, std::size_t limit) {
  File file(path, O_RDONLY);
  std::string bytes;
  const auto expected = static_cast<std::size_t>(file.status().st_size);
  // Files under /proc report no size, so the buffer grows until a read falls short.
  for (std::size_t used = 0; std::max(used, expected) <= limit;) {
    if (used < bytes.size()) return std::move(bytes.erase(used));
    bytes.resize(used + std::max<std::size_t>({used, expected + 1, 4000}));
    used += file.read(bytes.data() + used, bytes.size() - used);
  }
  throw std::system_error(
      EFBIG, std::generic_category(),
      fmt::format("{} is longer than the limit of {}", path.native(), readable_bytes(limit)));
}

std::optional<std::string> try_read_file(const Path& path) {
  try {
    return read_file(path, std::size_t{64} << 20);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

std::set<std::string> names_in(const Path& folder) {
  return may_stall(folder) ? request_files([folder] { return list_folder(folder); }) : list_folder(folder);
}

Path folder_from(const Path& start, const Path& typed) {
  // With a slash at its end, GCC 12's library would crash if it ran out of memory while appending a name.
  Path folder = (start / typed).lexically_normal();
  return folder.has_filename() ? folder : folder.parent_path();
}

void make_folders(const Path& path) {
  const auto make = [](const char* name) {
    std::error_code error;
    std::filesystem::create_directories(name, error);
    errno = error.value();
    return error ? -1 : 0;
  };
  if (request_for_path(path, make) != 0) throw_file_error("make the folder", path);
}

}  // namespace taushim
