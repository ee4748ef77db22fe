#pragma once

#include <functional>
#include <string_view>

#include "core/base/files.hpp"
#include "core/format/rank_data.hpp"

namespace taushim {

/// Throws FormatError.
CommunicatorData parse_communicator(std::string_view record, int world_size);

/// Visits every communicator that a rank's journals may name: those in its data, and the freed ones that it
/// moved to a file in `run`. A communicator may be visited twice. Throws an error that names the file.
void for_each_communicator(const RankData& rank, const Path& run,
                           const std::function<void(const CommunicatorData&)>& visit);

}  // namespace taushim
