#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace taushim {

using Path = std::filesystem::path;

/// Throws "cannot <action> <path>: <what errno says>".
[[noreturn]] void throw_file_error(std::string_view action, const Path& path);

/// libc's functions of these names, called through `request_call` so that a stalled file server times out.
namespace files {
int access(const Path& path, int mode) noexcept;
int lstat(const Path& path, struct stat& status) noexcept;
int mkdir(const Path& path, mode_t mode = 0777) noexcept;
int rmdir(const Path& path) noexcept;
int unlink(const Path& path) noexcept;
int rename(const Path& from, const Path& to) noexcept;
}  // namespace files

/// False if the path exists, and also if a fault leaves that unknown.
bool is_absent(const Path& path) noexcept;

/// An open file. Every failure throws an error that names the path and the cause.
class File {
 public:
  /// `flags` are open(2)'s; close-on-exec is always added. For reading, a pipe or a device is refused,
  /// since it may block or never end. /dev/null counts as an empty file.
  File(Path path, int flags);
  /// Takes over a descriptor, or throws if it is negative. `name` is for errors.
  static File adopt(int descriptor, const char* name);
  /// Takes over a valid descriptor.
  File(int descriptor, Path name) : path_(std::move(name)), descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Inside an application, use it only for a file under /proc or within a request (file_requests.hpp).
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const Path& path() const { return path_; }

  [[nodiscard]] struct stat status() const;
  /// Fills `buffer` unless the file ends first; returns the bytes read.
  std::size_t read(char* buffer, std::size_t size);
  void seek(std::uint64_t offset);
  void write(std::string_view bytes);
  /// Call this after writing, since network file systems report a failed write only on closing.
  void close();

 private:
  template <class Call>
  auto call(Call on_descriptor, std::size_t bytes = 0) const noexcept;

  Path path_;
  int descriptor_ = -1;
  /// True if another thread opened the file for us. Only that thread can then use the descriptor.
  bool needs_requests_ = false;
  std::size_t written_ = 0;
};

/// The most that is read into memory in one piece. Longer inputs are read as streams.
constexpr std::size_t kLargestRead = std::size_t{1} << 30;

/// Throws, without reading it, if the file is longer than `limit`.
std::string read_file(const Path& path, std::size_t limit = kLargestRead);
/// For small files. Nothing if the file cannot be read, or is longer than 64 MiB.
std::optional<std::string> try_read_file(const Path& path);

/// Leaves out hidden names. Unlike the standard iterator, it does not end the process if memory runs out.
std::set<std::string> names_in(const Path& folder);

/// The path `typed`, taken relative to `start`, normalised and without a slash at its end.
Path folder_from(const Path& start, const Path& typed);

void make_folders(const Path& path);

}  // namespace taushim
