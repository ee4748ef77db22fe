#pragma once

#include "core/base/output.hpp"
#include "tools/analysis/status/diagnosis.hpp"

namespace taushim::status {

void write_json(Output& out, const Path& run, const JobState& job, const Diagnosis& diagnosis);

}  // namespace taushim::status
