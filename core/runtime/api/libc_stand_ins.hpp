#pragma once

#include "core/runtime/record/recorder.hpp"
#include "shim/backend.h"
#include "shim/libc_entries.h"

namespace taushim {

enum LibcEntry : unsigned {
#define TAUSHIM_ENTRY(name, index) entry_##name = (index),
  TAUSHIM_LIBC_FUNCTIONS(TAUSHIM_ENTRY)
#undef TAUSHIM_ENTRY
};

/// Wraps libc's functions, so that file calls add to `FileCalls::of_process()` and dlclose tells `recorder`.
void install_libc_stand_ins(const taushim_host& host, Recorder& recorder) noexcept;

}  // namespace taushim
