#pragma once

#include "core/format/rank_data.hpp"
#include "core/runtime/job/destinations.hpp"
#include "core/runtime/messages/notices.hpp"
#include "core/runtime/messages/transport.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// Writes the trace that TAU_TRACE_FORMAT asks for, once this rank's data file is sealed. If `is_collective`,
/// every rank of `peers` calls this, even one that does not trace; otherwise it must not communicate.
void write_job_trace(const RankData& rank, const SymbolTable& symbols, const Settings& settings,
                     const Destinations& destinations, Transport& peers, Notices& notices,
                     bool is_collective) noexcept;

}  // namespace taushim
