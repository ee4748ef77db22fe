#pragma once

#include <string>
#include <vector>

#include "core/base/files.hpp"

namespace taushim {

struct FoundRuns {
  /// In order. They are strings, since a `Path` takes five times the memory.
  std::vector<std::string> folders;
  /// Why some folders could not be searched.
  std::vector<std::string> errors;
};

/// `top` if it is a run, or else the runs at any depth inside it, damaged ones too. Hidden folders are left
/// out, and a link counts only if it leads straight to a run. Throws if `top` cannot be read.
FoundRuns runs_under(const Path& top);

}  // namespace taushim
