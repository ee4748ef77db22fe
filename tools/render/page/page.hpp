#pragma once

#include "core/base/output.hpp"
#include "tools/render/json.hpp"

namespace taushim {

/// Writes one HTML file whose script draws `data`, which is a `PageData`, `ScalingData` or `StoreData` of
/// types.d.ts.
void write_page(Output& out, const Json& data);

}  // namespace taushim
