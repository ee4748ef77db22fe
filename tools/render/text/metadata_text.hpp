#pragma once

#include "core/base/output.hpp"
#include "tools/analysis/survey/metadata_view.hpp"

namespace taushim {

/// Each key that differs across ranks, with who has which value.
void write_differences(Output& out, const MetadataView& view);

/// `key: value`, a line each.
void write_pairs(Output& out, const Metadata& pairs);

}  // namespace taushim
