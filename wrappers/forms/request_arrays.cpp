#include "wrappers/forms/request_arrays.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"

namespace taushim {

template <class Array>
Array* ArrayPool<Array>::borrow_another(std::uintptr_t stack, int count,
                                        const MPI_Request* requests) noexcept {
  // Keep several, since a loop may poll a few arrays in turn.
  constexpr int kKept = Array::kRemembersHandles ? 4 : 1;
  auto chosen = arrays_.end();
  int unused = 0;
  for (auto each = arrays_.begin(); each != arrays_.end() && unused < kKept; ++each) {
    if ((*each)->borrower_ != 0 && (*each)->borrower_ != stack) continue;
    chosen = each;
    unused = (*each)->requests_ == requests ? kKept : unused + 1;
  }
  if (unused < kKept || (*chosen)->capacity_ < count) {
    const ErrnoScope keep_errno;
    try {
      if (unused < kKept) chosen = arrays_.insert(arrays_.end(), std::make_unique<Array>());
      Array& array = **chosen;
      const int capacity = count + std::min(array.capacity_ / 2, INT32_MAX - count);
      array.reserve(static_cast<std::size_t>(capacity));
      array.statuses_.resize(static_cast<std::size_t>(capacity));
      array.capacity_ = capacity;
    } catch (const std::exception&) {
      if (chosen != arrays_.end()) (*chosen)->capacity_ = 0;
      ProcessMeasurement::instance()->recorder().annotations().count_drop();
      return nullptr;
    }
  }
  for (; chosen != arrays_.begin(); --chosen) std::iter_swap(chosen, chosen - 1);
  latest_ = chosen->get();
  latest_->borrower_ = stack;
  latest_->requests_ = requests;
  return latest_;
}

template class ArrayPool<TakenRequests>;
template class ArrayPool<WatchedRequests>;

bool TakenRequests::begin(int count, const MPI_Request* requests, format::Waiting& waiting) noexcept {
  Taken* next = taken_.data();
  std::uint32_t live = 0;
  for (int i = 0; i < count; ++i) {
    if (!is_distinct(requests[i])) continue;
    const format::WaitTarget* target = &kUnknownTarget;
    if (next->request.take(requests[i])) {
      next->index = i;
      target = &next++->request.target();
    }
    if (live < waiting.targets.size()) waiting.targets[live] = *target;
    ++live;
  }
  waiting.count = live;
  end_ = next;
  // Libraries leave some fields unset, so clear what an earlier request left there.
  std::memset(statuses_.data(), 0, static_cast<std::size_t>(count) * sizeof(MPI_Status));
  if (next != taken_.data()) return true;
  WaitTargets(kUnknownTarget).write_to(waiting);
  return false;
}

void TakenRequests::end(Site& site, int result, const MPI_Request* requests,
                        const MPI_Status* statuses) noexcept {
  for (const Taken& taken : std::span<const Taken>(taken_.data(), end_)) {
    // MPI may have rejected the status array, so it is read only if the result says that it was filled.
    if (result == MPI_SUCCESS ||
        (result == MPI_ERR_IN_STATUS && has_succeeded(result, statuses[taken.index]))) [[likely]] {
      taken.request.complete(site, statuses[taken.index]);
    } else {
      taken.request.put_back(requests[taken.index]);
    }
  }
  borrower_ = 0;
}

void WatchedRequests::reserve(std::size_t count) {
  count_ = 0;
  handles_.resize(count);
  live_in_block_.resize(count / kBlock + 1);
}

void WatchedRequests::begin(int count, const MPI_Request* requests) noexcept {
  // Libraries leave some statuses unset, so clear the flag of an earlier cancellation.
  if (std::exchange(has_seen_cancellation_, false)) std::ranges::fill(statuses_, MPI_Status{});
  // If a request was posted since the last call, an unchanged handle may now be another request.
  if (const std::uint64_t ticket = posting_order.ticket(); std::exchange(ticket_, ticket) != ticket)
    forget_list();
  if (count != count_ || std::memcmp(handles_.data(), requests, std::span(requests, count).size_bytes()) != 0)
    copy_changes(count);
}

void WatchedRequests::copy_changes(int count) noexcept {
  for (int first = 0; first < count; first += kBlock) {
    const std::span block(requests_ + first, std::min(kBlock, count - first));
    const bool has_same_size = std::min(kBlock, count_ - first) == std::ssize(block);
    if (has_same_size && std::memcmp(&handles_[first], block.data(), block.size_bytes()) == 0) continue;
    std::memcpy(&handles_[first], block.data(), block.size_bytes());
    live_in_block_[first / kBlock] = kNotCounted;
  }
  count_ = count;
  live_ = kNotCounted;
  forget_list();
}

void WatchedRequests::count_live() {
  live_ = 0;
  for (int first = 0; first < count_; first += kBlock) {
    int& live = live_in_block_[first / kBlock];
    if (live == kNotCounted) {
      live = static_cast<int>(
          std::ranges::count_if(std::span(&handles_[first], std::min(kBlock, count_ - first)),
                                [](MPI_Request each) { return is_distinct(each); }));
    }
    live_ += live;
  }
}

void WatchedRequests::extend_list() {
  const int wanted = std::min<int>(live_, kListed);
  int index = listed_until_;
  for (int listed = listed_; listed < wanted; ++index) {
    while (index % kBlock == 0 && live_in_block_[index / kBlock] == 0) index += kBlock;
    if (!is_distinct(handles_[index])) continue;
    const Pending* const entry = entry_of(handles_[index]);
    indices_[listed] = index;
    targets_[listed++] = entry != nullptr && entry->is_active() ? entry->target : kUnknownTarget;
  }
  listed_ = wanted;
  listed_until_ = index;
}

void WatchedRequests::write_to(format::Waiting& waiting) noexcept {
  if (live_ == kNotCounted) count_live();
  if (live_ == 0) return WaitTargets(kUnknownTarget).write_to(waiting);
  extend_list();
  std::copy_n(targets_.begin(), listed_, waiting.targets.begin());
  waiting.count = static_cast<std::uint32_t>(live_);
}

void WatchedRequests::strike_off(int index) {
  if (int& live = live_in_block_[index / kBlock]; live != kNotCounted) --live;
  if (live_ != kNotCounted) --live_;
  if (index >= listed_until_) return;
  const auto at = std::find(indices_.begin(), indices_.begin() + listed_, index) - indices_.begin();
  std::copy(indices_.begin() + at + 1, indices_.begin() + listed_, indices_.begin() + at);
  std::copy(targets_.begin() + at + 1, targets_.begin() + listed_, targets_.begin() + at);
  --listed_;
}

void WatchedRequests::complete(Site& site, int index, const MPI_Status& status) noexcept {
  if (index < 0 || index >= count_ || !is_distinct(handles_[index])) return;
  has_seen_cancellation_ |= was_cancelled(status);
  Pending* const entry = entry_of(handles_[index]);
  if (is_distinct(requests_[index])) {
    forget_list();  // A persistent request, which now waits for nothing.
  } else {
    strike_off(index);
  }
  handles_[index] = requests_[index];
  if (Posting posting; entry != nullptr && entry->collect(ticket_, posting))
    record_end(site, posting, status);
}

// A request that failed is gone, and has no end to record.
void WatchedRequests::discard_failed() noexcept {
  for (int i = 0; i < count_; ++i) {
    Pending* const entry = has_changed(i) ? entry_of(handles_[i]) : nullptr;
    if (Posting posting; entry != nullptr) entry->collect(ticket_, posting);
  }
}

}  // namespace taushim
