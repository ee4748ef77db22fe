#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/files.hpp"
#include "core/runtime/messages/rank_range.hpp"

namespace taushim {

/// Collective: writes every rank's `part` to one text file, in their order, and then rank 0's `ending`. The
/// first rank of each range writes that range's parts, all at once, and white space follows each range.
/// `path` and `ending` are rank 0's. If it returns false, which it does on all ranks, there is no file.
bool write_in_parallel(Transport& job, RankRange& range, const Path& path, std::string_view part,
                       const std::function<std::string()>& ending) noexcept;

}  // namespace taushim
