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

/// libc's functions of these names, by way of `request_call`.
namespace files {
int access(const Path& path, int mode) noexcept;
int lstat(const Path& path, struct stat& status) noexcept;
int mkdir(const Path& path, mode_t mode = 0777) noexcept;
int rmdir(const Path& path) noexcept;
int unlink(const Path& path) noexcept;
int rename(const Path& from, const Path& to) noexcept;
}  // namespace files

/// An open file. Every failure throws an error that names the path and the cause.
class File {
 public:
  /// `flags` are open(2)'s; close-on-exec is always added. A pipe is refused for reading.
  File(Path path, int flags);
  /// Takes over a descriptor, or throws if it is negative. `name` is for errors.
  static File adopt(int descriptor, const char* name);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Inside an application, only for a file under /proc or within a request; see file_requests.hpp.
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const Path& path() const { return path_; }

  [[nodiscard]] struct stat status() const;
  /// Fills `buffer` unless the file ends first; returns the bytes read.
  std::size_t read(char* buffer, std::size_t size);
  void seek(std::uint64_t offset);
  void write(std::string_view bytes);
  /// Network file systems report a failed write only here.
  void close();

 private:
  File(int descriptor, Path name) : path_(std::move(name)), descriptor_(descriptor) {}

  template <class Call>
  auto call(Call on_descriptor, std::size_t bytes = 0) const noexcept;

  Path path_;
  int descriptor_ = -1;
  /// Whether a request has opened it, so that only requests can use it.
  bool needs_requests_ = false;
  std::size_t written_ = 0;
};

/// Throws if the file is longer than `limit`.
std::string read_file(const Path& path, std::size_t limit = SIZE_MAX);
std::optional<std::string> try_read_file(const Path& path);

/// Those that are not hidden. The standard library's iterator would end the process if memory ran out.
std::set<std::string> names_in(const Path& folder);

/// The folder that a user means by `typed` when in `start`.
Path folder_from(const Path& start, const Path& typed);

void make_folders(const Path& path);

}  // namespace taushim
