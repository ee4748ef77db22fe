#include "core/job/live_file.hpp"

#include <fmt/format.h>

#include "core/base/guest.hpp"

namespace taushim {

LiveFile::LiveFile(Recorder& recorder, const Path& path, const Settings& settings) {
  const format::Header header = recorder.block().header();
  const bool mapped = settings.live == LiveMode::automatic ? is_safe_to_map(path.parent_path())
                                                           : settings.live == LiveMode::mapped;
  if (mapped) {
    recorder.block().map_to(path);
  } else {
    snapshots_ = std::make_unique<Snapshots>(recorder, path, Snapshots::interval_for(header.world_size));
  }
  if (settings.verbose)
    say(fmt::format("rank {} records to {} ({})", header.rank, path.native(),
                    mapped ? "mapped" : "snapshots"));
}

void LiveFile::bring_up_to_date() noexcept {
  if (snapshots_) snapshots_->write_now();
}

}  // namespace taushim
