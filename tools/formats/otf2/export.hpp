#pragma once

#include "core/base/files.hpp"
#include "tools/analysis/trace/excerpt.hpp"

namespace taushim::trace {

/// Writes `anchor`, which is `NAME.otf2`, with `NAME.def` and the folder `NAME` beside it, in place of an
/// earlier archive of that name. Throws if taushim was built without the OTF2 library.
void write_otf2(Excerpt& excerpt, const Path& anchor);

}  // namespace taushim::trace
