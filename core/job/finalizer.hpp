#pragma once

#include <string>
#include <string_view>

#include "core/job/destinations.hpp"
#include "core/job/notices.hpp"
#include "core/job/transport.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// The settings that involve communication; rank 0's hold for the job.
struct JobPlan {
  bool merge_metadata = false;
  bool merged_profile = false;
  bool trace = false;
};

/// Turns a rank's finished live block into all of its results. Collective over `peers`, which is the whole
/// job or this rank alone. No failure, here or on another rank, skips a step of the communication.
void write_results(std::string_view live_block, const Settings& settings, const Destinations& destinations,
                   Transport& peers, Notices& notices) noexcept;

}  // namespace taushim
