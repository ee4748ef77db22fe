#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "wrappers/operation.hpp"

namespace taushim {

/// A logical clock that orders postings of requests and the calls that look requests up after completing
/// them. A posting takes an odd stamp, and such a call an even ticket. The clock advances only when the two
/// alternate, so a loop of polls writes nothing.
class PostingOrder {
 public:
  /// The result is above the ticket of any call that has freed the handle.
  std::uint64_t stamp() { return reach_parity(1); }
  /// The result is above the stamps of all the call's requests.
  std::uint64_t ticket() { return reach_parity(0); }

 private:
  std::uint64_t reach_parity(std::uint64_t parity) {
    const std::uint64_t seen = count_.load(std::memory_order_relaxed);
    if ((seen & 1) == parity) [[likely]] {
      return seen;
    }
    // If this fails, another thread has advanced the clock.
    std::uint64_t expected = seen;
    count_.compare_exchange_strong(expected, seen + 1, std::memory_order_relaxed);
    return seen + 1;
  }

  alignas(64) std::atomic<std::uint64_t> count_ = 0;
};

extern PostingOrder posting_order;

/// What must be known of an operation to record its end.
struct Posting {
  Operation operation;
  Site* poster = nullptr;
  /// Never zero, and unique among live handles.
  std::uint32_t id = 0;
};

/// An operation that a later call will finish.
///
/// MPI lets one thread at a time use a handle, but once a call has freed it, another thread can be given the
/// same one before that call returns. So the call either copies the posting out first, or takes a ticket
/// first and uses `collect` afterwards. To keep `collect` working, the handle's next owner calls `vacate`.
struct Pending : Posting {
  bool is_persistent = false;
  format::WaitTarget target{};
  /// Zero unless there is an end to record.
  std::atomic<std::uint64_t> stamp = 0;

  [[nodiscard]] bool is_active() const { return stamp.load(std::memory_order_relaxed) != 0; }
  void activate(Site& site) {
    poster = &site;
    stamp.store(posting_order.stamp(), std::memory_order_release);
  }
  void deactivate() { stamp.store(0, std::memory_order_relaxed); }

  /// Call this before reusing the entry. It sets aside a posting that has not been collected.
  void vacate() {
    if (stamp.load(std::memory_order_acquire) != 0) [[unlikely]] {
      set_aside();
    }
  }

  /// Takes the posting that the handle stood for at `ticket`. False if there was none.
  bool collect(std::uint64_t ticket, Posting& posting) noexcept;

 private:
  void set_aside() noexcept;
};

/// The `Pending` of each MPI handle, for any thread, with no lock once a handle has been seen. Libraries
/// recycle handles, so the table only ever gains keys and its entries never move.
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
    /// The previous, smaller index. It is never freed, since a reader may still use it.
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

/// Null for a handle that we have no entry for.
inline Pending* entry_of(MPI_Request request) {
  return is_distinct(request) && key_of(request) != 0 ? pending_requests.find(key_of(request)) : nullptr;
}

/// Messages by handle, from a matching probe until the receive.
extern PendingTable matched_messages;
/// Split collective reads by file, from their begin call to their end call.
extern PendingTable split_reads;

}  // namespace taushim
