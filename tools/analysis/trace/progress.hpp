#pragma once

#include <cstdint>
#include <string>

namespace taushim::trace {

/// A percentage on standard error, if that is a terminal and the work lasts. It is erased at the end.
class Progress {
 public:
  Progress(std::string activity, std::uint64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Cheap enough to call for every event.
  void reach(std::uint64_t done) {
    if (is_terminal_ && ++calls_ % 4096 == 0) show(done);
  }
  /// Use this in place of `reach` when the steps are few and long.
  void pass(std::uint64_t done) {
    if (is_terminal_) show(done);
  }

 private:
  void show(std::uint64_t done);

  std::string activity_;
  std::uint64_t total_;
  bool is_terminal_;
  bool is_shown_ = false;
  std::uint32_t calls_ = 0;
  std::uint64_t due_ns_;
};

}  // namespace taushim::trace
