#pragma once

#include "core/runtime/record/recorder.hpp"
#include "shim/backend.h"

namespace taushim {

/// From now on the program's file calls add to `FileCalls::of_process()`, and `recorder` hears of dlclose.
void install_libc_stand_ins(const taushim_host& host, Recorder& recorder) noexcept;

}  // namespace taushim
