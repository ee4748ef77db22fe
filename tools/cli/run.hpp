#pragma once

#include <string>
#include <vector>

namespace taushim {

/// Replaces this process with `command`, with the shim added to LD_PRELOAD. If that fails, says why and
/// returns the status that a shell would.
int run_with_shim(std::vector<std::string> command);

}  // namespace taushim
