#pragma once

#include <optional>

#include "tools/analysis/survey/metadata_view.hpp"

namespace taushim {

/// What the job was given, as far as the batch system or else the hosts' control groups tell.
struct Allocation {
  std::optional<double> cpus;
  std::optional<double> memory_bytes;
  std::optional<double> gpus;
  std::optional<double> seconds;
  std::optional<std::string> account;

  static Allocation of(const MetadataView& metadata);
};

}  // namespace taushim
