#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/records.hpp"

namespace taushim {

/// An open file that holds the blocks of several ranks, end to end.
class JointFile {
 public:
  struct Part {
    format::Header header;
    std::uint64_t offset;
  };

  /// As for `File`.
  JointFile(Path path, int flags);

  /// Nothing unless a whole block begins there.
  std::optional<Part> part_at(std::uint64_t offset);
  /// Up to the first that is not whole.
  std::vector<Part> parts();
  std::optional<Part> part_of(int rank);

  std::string read(const Part& part);
  /// Stores the part's header in place, and closes the file.
  void rewrite_header(const Part& part);

 private:
  File file_;
  std::uint64_t length_ = 0;
};

}  // namespace taushim
