#pragma once

#include "core/runtime/job/end/job_end.hpp"

namespace taushim {

/// Writes this rank's `profile.N.0.T` files, without communication.
void write_text_profiles(const JobEnd& job) noexcept;

/// Writes `tauprofile.xml`. The first of every `range_length` ranks writes the part of that range.
void write_merged_profile(const JobEnd& job, int range_length) noexcept;

}  // namespace taushim
