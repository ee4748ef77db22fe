#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/files.hpp"
#include "core/runtime/messages/rank_range.hpp"

namespace taushim {

/// Collective: writes every rank's `part` to one text file in rank order, then `ending`. The ranges write
/// concurrently, each through its first rank, and each is padded with white space. Only rank 0's `path` and
/// `ending` are used. All ranks get the same result; if it is false, no file was written.
bool write_in_parallel(Transport& job, RankRange& range, const Path& path, std::string_view part,
                       const std::function<std::string()>& ending) noexcept;

}  // namespace taushim
