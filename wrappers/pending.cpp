#include "wrappers/pending.hpp"

#include <map>
#include <utility>

#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"

namespace taushim {
namespace {

// Uncollected postings whose handles MPI has reused. Most are collected at once. The rest completed where we
// could not see it, as in PMPI_Wait, so the older half is dropped when there are many.
class DisplacedPostings {
 public:
  /// The handle stood for the posting between the two stamps. Throws if there is no memory.
  void add(const Pending& entry, std::uint64_t from, std::uint64_t until) {
    constexpr std::size_t kHalf = 16384;
    if (newer_.size() >= kHalf) {
      for (std::size_t i = 0; i < older_.size(); ++i)
        ProcessMeasurement::instance()->recorder().annotations().count_drop();
      older_ = std::exchange(newer_, {});
    }
    newer_.try_emplace({entry.id, until}, entry, from);
  }

  void remove_last(const Pending& entry, std::uint64_t until) { newer_.erase({entry.id, until}); }

  bool take(const Pending& entry, std::uint64_t ticket, Posting& posting) {
    for (auto* const half : {&older_, &newer_}) {
      const auto found = half->upper_bound({entry.id, ticket});
      if (found == half->end() || found->first.first != entry.id || found->second.second > ticket) continue;
      posting = found->second.first;
      half->erase(found);
      return true;
    }
    return false;
  }

 private:
  /// Maps (entry id, `until`) to (posting, `from`).
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::pair<Posting, std::uint64_t>> older_, newer_;
};

constinit std::mutex displaced_mutex;
constinit std::atomic<DisplacedPostings*> displaced = nullptr;

}  // namespace

constinit PostingOrder posting_order;
constinit PendingTable pending_requests;
constinit PendingTable matched_messages;
constinit PendingTable split_reads;

// Whoever clears the stamp owns the posting: this thread, or the one in `collect`.
void Pending::set_aside() noexcept {
  std::uint64_t from = stamp.load(std::memory_order_acquire);
  const std::uint64_t until = posting_order.stamp();
  if (from == 0) return;
  // If no call has taken a ticket since the posting, none can collect it.
  if (from == until) return deactivate();
  const ErrnoScope keep_errno;
  const std::lock_guard lock(displaced_mutex);
  try {
    if (displaced == nullptr) displaced = new DisplacedPostings;
    displaced.load()->add(*this, from, until);
    if (!stamp.compare_exchange_strong(from, 0)) displaced.load()->remove_last(*this, until);
  } catch (const std::bad_alloc&) {
    if (stamp.exchange(0) != 0) ProcessMeasurement::instance()->recorder().annotations().count_drop();
  }
}

bool Pending::collect(std::uint64_t ticket, Posting& posting) noexcept {
  if (std::uint64_t seen = stamp.load(std::memory_order_acquire); seen != 0 && seen < ticket) {
    // The copy is consistent if the stamp is unchanged after it.
    posting = *this;
    if (stamp.compare_exchange_strong(seen, 0)) return true;
  }
  if (displaced == nullptr) return false;
  const ErrnoScope keep_errno;
  const std::lock_guard lock(displaced_mutex);
  return displaced.load()->take(*this, ticket, posting);
}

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
      auto* const entry = new Pending;
      entry->id = ++size_;
      place(*index, handle, entry);
      return entry;
    }
  } catch (const std::bad_alloc&) {
    // Counted below.
  }
  ProcessMeasurement::instance()->recorder().annotations().count_drop();
  return nullptr;
}

}  // namespace taushim
