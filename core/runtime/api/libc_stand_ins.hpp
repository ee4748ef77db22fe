#pragma once

#include "core/runtime/record/recorder.hpp"
#include "shim/backend.h"

namespace taushim {

/// Wraps libc's functions, so that file calls add to `FileCalls::of_process()` and dlclose tells `recorder`.
void install_libc_stand_ins(const taushim_host& host, Recorder& recorder) noexcept;

}  // namespace taushim
