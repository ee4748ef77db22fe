#pragma once

#include <set>
#include <string>

#include "core/format/rank_data.hpp"

namespace taushim {

/// The paths of all files that the process has mapped, with links resolved.
std::set<std::string> mapped_files();

/// Follows which numerical libraries the process has loaded.
class NumericalLibraries {
 public:
  /// A pair such as `Library libblas` and its real path, for each one that earlier calls have not returned.
  Metadata find_new();

 private:
  std::uint64_t loads_ = 0;
  std::set<std::string> known_;
};

}  // namespace taushim
