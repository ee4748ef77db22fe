#include "core/runtime/record/thread_list.hpp"

#include <algorithm>
#include <limits>

#include "core/base/guest.hpp"
#include "core/runtime/record/recorder.hpp"
#include "core/runtime/stacks/own_thread.hpp"

namespace taushim {

ThreadList::ThreadList(Recorder& recorder)
    : recorder_(recorder), journal_room_(recorder.options().capacity / 2) {}

ThreadRecorder* ThreadList::begin_thread() noexcept {
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  const pid_t id = kernel_thread_id();
  const auto sampled = sampled_threads_.extract(id);
  return sampled ? sampled.mapped() : add_thread(id);
}

std::optional<std::uint32_t> ThreadList::sampled_thread(pid_t kernel_id, bool adds) {
  const std::lock_guard lock(mutex_);
  const auto known = std::find_if(threads_.rbegin(), threads_.rend(), [&](Entry& each) {
    return each.thread.record().kernel_id == static_cast<std::uint32_t>(kernel_id);
  });
  if (known != threads_.rend()) return known->thread.record().id;
  ThreadRecorder* const thread = adds ? add_thread(kernel_id) : nullptr;
  if (thread == nullptr) return std::nullopt;
  sampled_threads_[kernel_id] = thread;
  return thread->record().id;
}

void ThreadList::end_sampled_thread(pid_t kernel_id) noexcept {
  std::unique_lock lock(mutex_);
  const auto sampled = sampled_threads_.extract(kernel_id);
  lock.unlock();
  if (sampled) end_thread(*sampled.mapped());
}

ThreadRecorder* ThreadList::add_thread(pid_t kernel_id) noexcept {
  if (threads_.size() >= kDistinctThreads && !ended_threads_.empty()) {
    ThreadRecorder* const thread = ended_threads_.back();
    ended_threads_.pop_back();
    thread->record().kernel_id = static_cast<std::uint32_t>(kernel_id);
    thread->record().end = 0;
    return thread;
  }
  const auto id = static_cast<std::uint32_t>(threads_.size());
  auto* const record =
      is_out_of_memory_ || recorder_.sites().is_full()
          ? nullptr
          : recorder_.block().add(format::Thread{.id = id,
                                                 .kernel_id = static_cast<std::uint32_t>(kernel_id),
                                                 .start = recorder_.clock().now()});
  if (record == nullptr) return nullptr;
  try {
    ended_threads_.reserve(threads_.size() + 1);  // So that `end_thread` cannot fail.
    Entry& entry = threads_.emplace_back(recorder_, *record,
                                         recorder_.is_tracing() ? add_journal(id) : nullptr, newest_);
    entry.thread.set_alarms(alarms_);
    newest_ = &entry;
    return &entry.thread;
  } catch (const std::bad_alloc&) {
    // The record stays in the block with the id that the next thread would get, so we add no more threads.
    is_out_of_memory_ = true;
    return nullptr;
  }
}

// Buffers shrink as their share of the block runs out, so that thousands of threads get one.
format::Journal* ThreadList::add_journal(std::uint32_t thread) noexcept {
  constexpr std::size_t kSmallest = 4096;
  const auto size = static_cast<std::uint32_t>(std::min<std::size_t>(
      recorder_.options().journal_buffer, std::max(kSmallest, journal_room_ / (thread + 2))));
  format::Journal* const journal =
      size <= journal_room_ ? recorder_.block().add(format::Journal{.thread = thread, .capacity = size}, size)
                            : nullptr;
  if (journal != nullptr) {
    journal_room_ -= size;
    recorder_.journal_files().reserve(size);
  } else {
    if (recorder_.block().add(format::Journal{.thread = thread, .truncated = 1}) == nullptr)
      recorder_.annotations().count_drop();
    recorder_.annotations().add_note(
        "some threads were not traced, for lack of memory; their calls are in the profile");
  }
  return journal;
}

void ThreadList::end_thread(ThreadRecorder& thread) noexcept {
  if (recorder_.is_stopped()) return;
  const ErrnoScope keep_errno;
  thread.close_abandoned_calls(std::numeric_limits<std::uintptr_t>::max());
  const std::lock_guard lock(mutex_);
  thread.record().end = recorder_.clock().now();
  ended_threads_.push_back(&thread);
}

void ThreadList::set_alarms(const Alarms& alarms) {
  const std::lock_guard lock(mutex_);
  alarms_ = alarms;
  for (Entry& entry : threads_) entry.thread.set_alarms(alarms);
}

bool ThreadList::tick(double seconds, bool is_last) noexcept {
  bool is_needed = false;
  for (Entry* entry = newest_; entry != nullptr; entry = entry->older)
    is_needed |= entry->thread.tick(seconds, is_last);
  return is_needed;
}

void ThreadList::force_slow_path() noexcept {
  for (Entry* entry = newest_; entry != nullptr; entry = entry->older) entry->thread.force_slow_path();
}

}  // namespace taushim
