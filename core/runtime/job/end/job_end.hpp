#pragma once

#include "core/format/rank_data.hpp"
#include "core/runtime/job/end/destinations.hpp"
#include "core/runtime/messages/notices.hpp"
#include "core/runtime/messages/transport.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// What the steps at the end of a job share. Each step is collective over `peers`, and no failure, on this
/// rank or another, makes it skip any of its communication.
struct JobEnd {
  const Settings& settings;
  const Destinations& destinations;
  /// The whole job, or this rank alone.
  Transport& peers;
  Notices& notices;
  RankData data;
  /// The names of the whole job's addresses.
  SymbolTable symbols;

  [[nodiscard]] bool is_root() const { return peers.rank() == 0; }
  [[nodiscard]] bool has_whole_job() const { return peers.size() > 1 || data.world_size == 1; }
};

}  // namespace taushim
