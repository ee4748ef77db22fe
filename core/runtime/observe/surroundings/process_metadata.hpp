#pragma once

#include <cstdint>

#include "core/base/environment.hpp"
#include "core/format/rank_data.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// TAU's keys for this process, its batch job and its settings. Of the environment, which may hold secrets,
/// only the user's name, the batch job's id and the settings of threads are taken.
Metadata collect_metadata(const Environment& environment, const Settings& settings,
                          std::uint64_t start_microseconds);

}  // namespace taushim
