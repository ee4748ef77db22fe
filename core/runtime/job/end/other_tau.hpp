#pragma once

namespace taushim {

/// Whether the process has the real TAU as well, which obeys PROFILEDIR and TRACEDIR and writes files of the
/// same names there.
bool has_real_tau();

}  // namespace taushim
