#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/files.hpp"

namespace taushim {

struct SourceLines {
  /// The number of the first line.
  std::size_t first = 1;
  std::vector<std::string> lines;
  /// When the file was last changed, since the Unix epoch.
  double changed_seconds = 0;
};

/// A few lines on each side of one. Nothing if the file is not at hand, is no source file by its suffix, or
/// is too short.
std::optional<SourceLines> source_around(const Path& file, std::size_t line);

}  // namespace taushim
