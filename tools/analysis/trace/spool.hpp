#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/files.hpp"

namespace taushim::trace {

/// Bytes put aside for later: the first few megabytes in memory, the rest in a nameless file under TMPDIR.
class Spool {
 public:
  static constexpr std::size_t kInMemory = std::size_t{16} << 20;

  explicit Spool(std::size_t in_memory = kInMemory) : in_memory_(in_memory) {}

  /// Returns the offset to pass to `read`.
  std::uint64_t append(std::string_view bytes);
  /// The range must lie within what one `append` stored.
  void read(std::uint64_t offset, char* buffer, std::size_t size);

 private:
  void open_file();

  std::size_t in_memory_;
  std::string memory_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
};

}  // namespace taushim::trace
