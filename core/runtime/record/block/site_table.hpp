#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>

#include "core/format/frame.hpp"
#include "core/runtime/record/block/live_block.hpp"
#include "core/runtime/record/site.hpp"

namespace taushim {

/// Adds the records that all threads number together: sites, and the timers and modules that they name.
class SiteTable {
 public:
  explicit SiteTable(LiveBlock& block) : block_(block) {}

  /// Null if there is no room, and from then on.
  format::Site* add_site(std::uint32_t thread, std::uint32_t parent, const Timer& timer,
                         std::span<const Frame> frames);
  [[nodiscard]] bool is_full() const { return full_; }
  /// The frame as records hold it. Nothing if there is no room for its module.
  std::optional<format::Frame> add_frame(const Frame& frame);

 private:
  std::optional<format::Frame> frame_of(const Frame& address);

  LiveBlock& block_;
  std::atomic<bool> full_ = false;
  std::mutex mutex_;
  std::set<std::uint32_t> timers_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> modules_;
  std::uint32_t sites_ = 0;
};

}  // namespace taushim
