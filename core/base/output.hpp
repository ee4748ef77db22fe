#pragma once

#include <fmt/format.h>

#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/files.hpp"

namespace taushim {

/// Where every writer sends its bytes: a file, a descriptor or memory, with no size limit.
class Output {
 public:
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  virtual ~Output() = default;

  void write(std::string_view bytes) {
    buffer_.append(bytes);
    drain_if_full();
  }

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(buffer_), format, std::forward<Args>(args)...);
    drain_if_full();
  }

  /// Flushes and completes the output. A file appears under its name only after this call.
  virtual void finish() { drain(); }

 protected:
  explicit Output(std::size_t drain_at) : drain_at_(drain_at) {}
  std::string& buffer() { return buffer_; }

 private:
  virtual void drain() = 0;
  void drain_if_full() {
    if (buffer_.size() >= drain_at_) drain();
  }

  std::string buffer_;
  std::size_t drain_at_;
};

class MemoryOutput final : public Output {
 public:
  MemoryOutput() : Output(SIZE_MAX) {}
  std::string take() { return std::exchange(buffer(), {}); }

 private:
  void drain() override {}
};

/// The hidden temporary name, in the same folder, under which this process writes `path`.
Path draft_of(const Path& path);
/// False for a device, a pipe or a link such as /dev/stdout, which a rename would destroy.
bool can_replace(const Path& path);

/// Writes under a hidden name and renames in `finish`, so readers see the old file or the whole new one.
class FileOutput final : public Output {
 public:
  explicit FileOutput(Path path);
  ~FileOutput() override;
  void finish() override;

 private:
  void drain() override;

  Path path_;
  Path draft_;
  std::optional<File> file_;
};

class StandardOutput final : public Output {
 public:
  StandardOutput();

 private:
  void drain() override;
};

void write_file(const Path& path, std::string_view bytes);

}  // namespace taushim
