#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "core/runtime/record/thread_recorder.hpp"

namespace taushim {

/// Gives each of the process's threads a recorder, and passes alarms and changes of state to all of them.
class ThreadList {
 public:
  explicit ThreadList(Recorder& recorder);

  /// Null if there is no room. Past kDistinctThreads, a new thread reuses the recorder of one that has ended.
  ThreadRecorder* begin_thread() noexcept;
  void end_thread(ThreadRecorder& thread) noexcept;
  static constexpr std::size_t kDistinctThreads = 256;

  /// The id of a thread that the sampler has seen. With `adds`, a thread that has never called us gets one.
  std::optional<std::uint32_t> sampled_thread(pid_t kernel_id, bool adds);
  void end_sampled_thread(pid_t kernel_id) noexcept;

  /// Sends each thread's next call down the slow path, where it sees what has changed. This takes no lock.
  void force_slow_path() noexcept;

  /// See `CallSampler::tick`. Returns whether any thread needs the next one. This takes no lock.
  bool tick(double seconds, bool is_last) noexcept;

  /// `listener` runs on a thread that finds an alarm due, inside one of the application's calls.
  void listen(std::function<void(ThreadRecorder&, Moment)> listener) { listener_ = std::move(listener); }
  void notify_listener(ThreadRecorder& thread, Moment moment) const { listener_(thread, moment); }
  void set_alarms(const Alarms& alarms);

 private:
  struct Entry {
    Entry(Recorder& recorder, format::Thread& record, format::Journal* journal, Entry* older_entry)
        : thread(recorder, record, journal), older(older_entry) {}
    ThreadRecorder thread;
    Entry* older;
  };

  ThreadRecorder* add_thread(pid_t kernel_id) noexcept;
  format::Journal* add_journal(std::uint32_t thread) noexcept;

  Recorder& recorder_;
  std::function<void(ThreadRecorder&, Moment)> listener_;
  /// The head of a list through all entries, for callers that cannot lock.
  std::atomic<Entry*> newest_ = nullptr;

  std::mutex mutex_;
  std::deque<Entry> threads_;
  std::vector<ThreadRecorder*> ended_threads_;
  /// Threads that only the sampler has seen.
  std::map<pid_t, ThreadRecorder*> sampled_threads_;
  bool is_out_of_memory_ = false;
  /// What is left of the block's share for journals.
  std::size_t journal_room_;
  Alarms alarms_{kNever, kNever};
};

}  // namespace taushim
