#pragma once

#include "tools/analysis/verdict/report.hpp"
#include "tools/render/json.hpp"

namespace taushim {

/// What the page's script draws, as `types.d.ts` describes it. Its size does not depend on the job's.
Json page_data_of(Report& report, bool with_source);

}  // namespace taushim
