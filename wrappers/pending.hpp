#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "wrappers/operation.hpp"

namespace taushim {

/// An operation that a later call will finish.
struct Pending {
  Operation operation;
  format::WaitTarget target{};
  Site* poster = nullptr;
  /// Never zero, and unique among live handles.
  std::uint32_t id = 0;
  bool is_active = false;
  bool is_persistent = false;
};

/// The `Pending` of each MPI handle, for any thread, with no lock once a handle has been seen.
///
/// Libraries recycle handles, so the table only ever gains keys and its entries never move. An entry needs no
/// lock either: MPI lets one thread at a time use a handle. A call that may free the handle must copy the
/// entry out first, because another thread can be given the same handle before that call returns.
class PendingTable {
 public:
  [[nodiscard]] Pending* find(std::uintptr_t handle) const {
    const Index* const index = index_.load(std::memory_order_acquire);
    if (index == nullptr) return nullptr;
    for (std::size_t at = hash(handle);; ++at) {
      const Slot& slot = index->slots[at & index->mask];
      const std::uintptr_t key = slot.handle.load(std::memory_order_acquire);
      if (key == handle) [[likely]] {
        return slot.entry;
      }
      if (key == 0) return nullptr;
    }
  }

  /// Null, and counted as a drop, if the table is full.
  Pending* find_or_add(std::uintptr_t handle) {
    Pending* const entry = find(handle);
    return entry != nullptr ? entry : add(handle);
  }

 private:
  struct Slot {
    std::atomic<std::uintptr_t> handle = 0;
    Pending* entry = nullptr;
  };
  struct Index {
    std::size_t mask;
    Slot* slots;
    /// Kept, since a reader may still be in it.
    const Index* outgrown;
  };

  static std::size_t hash(std::uintptr_t handle) { return (handle * 0x9E3779B97F4A7C15ULL) >> 36; }
  static void place(const Index& index, std::uintptr_t handle, Pending* entry);
  Pending* add(std::uintptr_t handle) noexcept;

  std::atomic<const Index*> index_ = nullptr;
  std::mutex mutex_;
  std::uint32_t size_ = 0;
};

extern PendingTable pending_requests;
/// From a matching probe until the receive.
extern PendingTable matched_messages;
/// By file, from the begin to the end of a split collective read.
extern PendingTable split_reads;

}  // namespace taushim
