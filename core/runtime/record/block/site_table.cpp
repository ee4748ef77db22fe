#include "core/runtime/record/block/site_table.hpp"

#include <limits>

#include "core/format/record_bytes.hpp"

namespace taushim {

std::optional<format::Frame> SiteTable::frame_of(const Frame& address) {
  std::pair key(address.module, address.build_id);
  auto module = modules_.find(key);
  if (module == modules_.end()) {
    const auto id = static_cast<std::uint32_t>(modules_.size());
    if (block_.append(format::encode(format::Module{.id = id}, address.module, address.build_id)) == nullptr)
      return {};
    module = modules_.emplace(std::move(key), id).first;
  }
  return format::Frame{module->second, address.kind, address.offset};
}

std::optional<format::Frame> SiteTable::add_frame(const Frame& frame) {
  const std::lock_guard lock(mutex_);
  return frame_of(frame);
}

format::Site* SiteTable::add_site(std::uint32_t thread, std::uint32_t parent, const Timer& timer,
                                  std::span<const Frame> frames) {
  if (full_) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto no_room = [&] {
    full_ = true;
    return nullptr;
  };
  if (!timers_.contains(timer.id)) {
    if (block_.append(format::encode(format::Timer{.id = timer.id}, timer.name, timer.group)) == nullptr)
      return no_room();
    timers_.insert(timer.id);
  }
  std::string trailer;
  for (const Frame& address : frames) {
    const auto frame = frame_of(address);
    if (!frame) return no_room();
    trailer += format::bytes_of(*frame);
  }
  const format::Site site{.shortest = std::numeric_limits<Ticks>::max(),
                          .id = sites_ + 1,
                          .parent = parent,
                          .thread = thread,
                          .timer = timer.id,
                          .frames = static_cast<std::uint32_t>(frames.size())};
  auto* const record = static_cast<format::Site*>(block_.append(format::encode(site, trailer)));
  if (record == nullptr) return no_room();
  ++sites_;
  return record;
}

}  // namespace taushim
