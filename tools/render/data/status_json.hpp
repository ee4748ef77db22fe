#pragma once

#include "core/base/output.hpp"
#include "tools/analysis/status/ending.hpp"
#include "tools/render/json.hpp"

namespace taushim::status {

void write_json(Output& out, const Path& run, const JobStatus& status);

/// The `ending` of a report or a status.
Json json_of(const JobStatus& status);
Json json_of_finished_job();

}  // namespace taushim::status
