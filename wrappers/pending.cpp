#include "wrappers/pending.hpp"

#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"

namespace taushim {

constinit PendingTable pending_requests;
constinit PendingTable matched_messages;
constinit PendingTable split_reads;

void PendingTable::place(const Index& index, std::uintptr_t handle, Pending* entry) {
  std::size_t at = hash(handle);
  while (index.slots[at & index.mask].entry != nullptr) ++at;
  Slot& slot = index.slots[at & index.mask];
  slot.entry = entry;
  slot.handle.store(handle, std::memory_order_release);
}

Pending* PendingTable::add(std::uintptr_t handle) noexcept {
  constexpr std::uint32_t kMostHandles = 1U << 20;
  const ErrnoScope keep_errno;
  const std::lock_guard lock(mutex_);
  try {
    if (size_ < kMostHandles) {
      const Index* index = index_;
      if (index == nullptr || 2 * std::size_t{size_} > index->mask) {
        const std::size_t old_slots = index == nullptr ? 0 : index->mask + 1;
        const std::size_t slots = std::max<std::size_t>(256, 2 * old_slots);
        const auto* const larger = new Index{slots - 1, new Slot[slots], index};
        for (std::size_t at = 0; at < old_slots; ++at) {
          if (const Slot& slot = index->slots[at]; slot.entry != nullptr)
            place(*larger, slot.handle, slot.entry);
        }
        index_ = index = larger;
      }
      auto* const entry = new Pending{.id = ++size_};
      place(*index, handle, entry);
      return entry;
    }
  } catch (const std::bad_alloc&) {
    // Counted below.
  }
  ProcessMeasurement::instance()->recorder().count_drop();
  return nullptr;
}

}  // namespace taushim
