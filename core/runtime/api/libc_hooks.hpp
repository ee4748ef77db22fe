#pragma once

namespace taushim {

/// From now on the shim tells the process's measurement, which must exist, of file calls and unloaded
/// libraries.
void install_libc_hooks() noexcept;

}  // namespace taushim
