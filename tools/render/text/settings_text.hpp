#pragma once

#include "core/base/output.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// Each setting with the value that a job started here would use.
void write_settings(Output& out, const Settings& settings);

/// The table of docs/settings.md.
void write_settings_reference(Output& out);

}  // namespace taushim
