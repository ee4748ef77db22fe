#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/format/rank_data.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/record/caller_tree.hpp"
#include "core/runtime/record/communicator_records.hpp"
#include "core/runtime/record/journal_files.hpp"
#include "core/runtime/record/live_block.hpp"
#include "core/runtime/record/thread_recorder.hpp"
#include "core/runtime/stacks/python_stack.hpp"

namespace taushim {

struct RecorderOptions {
  ClockSource clock = ClockSource::monotonic;
  std::size_t capacity = LiveBlock::default_capacity();
  /// Above 1, sites differ by their stacks.
  std::uint32_t stack_depth = 1;
  /// Each thread's journal buffer, while there is room; zero for no journal.
  std::uint32_t journal_buffer = 0;
  std::uint64_t journal_limit = UINT64_MAX;
  /// Which timers to leave out, by name.
  std::function<bool(std::string_view)> excludes;
  bool times_every_call = false;
};

/// What the threads of a process share: the live block, the clock, and whether recording is on.
class Recorder {
 public:
  explicit Recorder(RecorderOptions options);

  /// Null if there is no room. Past kDistinctThreads, a new thread carries on where an ended one left off.
  ThreadRecorder* begin_thread() noexcept;
  void end_thread(ThreadRecorder& thread) noexcept;
  static constexpr std::size_t kDistinctThreads = 256;

  /// For the sampler: the id of a thread, and the news of its end. With `adds`, one that has never called us
  /// gets one.
  std::optional<std::uint32_t> sampled_thread(pid_t kernel_id, bool adds);
  void end_sampled_thread(pid_t kernel_id) noexcept;
  /// Nothing if there is no room for its module.
  std::optional<format::Frame> add_frame(const Frame& frame);
  CallerTree& callers() { return callers_; }

  /// From now on threads record their calls' paths. libunwind must be loaded.
  void begin_paths() { records_paths_ = true; }
  [[nodiscard]] bool records_paths() const { return records_paths_.load(std::memory_order_acquire); }
  /// From now on the script's frames stand for the interpreter's. Only the first call counts.
  void use_python(const PythonStack& python);
  [[nodiscard]] const PythonStack* python() const {
    return has_python_.load(std::memory_order_acquire) ? &*python_ : nullptr;
  }
  /// After the application has closed a library, whose addresses another may take. It only sets flags, by
  /// which each thread checks what it knows of addresses at its next call.
  void notice_unload() noexcept;
  /// On the monotonic clock; zero for none.
  struct UnloadTimes {
    std::uint64_t first_ns = 0;
    std::uint64_t last_ns = 0;
  };
  /// When that has happened since this was last asked.
  UnloadTimes take_unload_times() { return {first_unload_ns_.exchange(0), last_unload_ns_}; }
  /// How often that has happened.
  [[nodiscard]] std::uint32_t unloads() const { return unloads_.load(std::memory_order_relaxed); }

  [[nodiscard]] bool is_recording() const {
    return state_.load(std::memory_order_relaxed) == State::recording;
  }
  [[nodiscard]] bool is_stopped() const { return state_.load(std::memory_order_relaxed) == State::stopped; }
  void pause() noexcept { change_state(State::paused); }
  void resume() noexcept { change_state(State::recording); }
  /// For good. The block then says when measurement ended.
  void stop() noexcept { change_state(State::stopped); }
  /// In a forked child, which must neither write to its parent's file nor wait for a lock.
  void abandon() noexcept { state_ = State::stopped; }

  void set_rank(int rank, int world_size);
  void mark_init_end(ThreadRecorder& thread);
  void mark_finalize_begin();
  /// MPI is in use again after `mark_finalize_begin`, so the run goes on.
  void reopen_run();
  /// Around a call that starts or ends MPI in the middle of the run, whose time is no part of it.
  void begin_start_or_end() noexcept { count_starts_and_ends(+1); }
  void end_start_or_end() noexcept { count_starts_and_ends(-1); }
  /// Improves the tick rate, and moves the last known time. Gives up, and returns false, sooner than wait.
  bool stamp_clock();

  /// The first value of a key stays.
  void add_metadata(const Metadata& pairs);
  /// Gives `facts` its id and a record, with the members if tracing. Null if there is no room.
  format::Communicator* add_communicator(format::Communicator facts, std::span<const format::RankRun> local,
                                         std::span<const format::RankRun> remote);
  void free_communicator(format::Communicator& record) noexcept;
  /// The metric's value for the run so far.
  void set_metric(const Metric& metric, double value) noexcept;
  /// Defines the metric in the block, once. Null if there is no room.
  format::Metric* record_of(const Metric& metric) noexcept;
  void count_drop() noexcept;
  /// For the summary and the reports; once for each sentence.
  void add_note(std::string_view sentence, NoteKind kind = NoteKind::remark) noexcept;

  /// All that is recorded so far, with open calls counted up to now.
  RankData read_back();
  /// Much quicker, with only the time of each timer: no places, sizes, events or metadata. It has the
  /// metrics.
  RankData read_back_times();

  /// `listener` runs on a thread that finds an alarm due, inside one of the application's calls.
  void listen(std::function<void(ThreadRecorder&, Moment)> listener) { listener_ = std::move(listener); }
  void set_alarms(const Alarms& alarms);

  /// A guess until the end of MPI_Init.
  [[nodiscard]] Ticks ticks_per_millisecond() const {
    return ticks_per_millisecond_.load(std::memory_order_relaxed);
  }
  /// False if the kernel no longer trusts the clock that we chose.
  [[nodiscard]] bool has_trusted_clock() const noexcept;
  [[nodiscard]] bool is_tracing() const { return options_.journal_buffer != 0; }
  [[nodiscard]] Ticks now() const { return read_clock(options_.clock); }
  [[nodiscard]] ClockPair read_both_clocks() const { return read_clock_pair(options_.clock); }
  LiveBlock& block() { return block_; }
  JournalFiles& journal_files() { return journal_files_; }

 private:
  friend class ThreadRecorder;
  enum class State : std::uint8_t { recording, paused, stopped };

  template <class Record>
  Record* append(Record record, std::size_t spare = 0) noexcept {
    record.header.kind = Record::kKind;
    return static_cast<Record*>(block_.append(format::bytes_of(record), spare));
  }

  ThreadRecorder* add_thread(pid_t kernel_id) noexcept;
  format::Site* add_site(std::uint32_t thread, std::uint32_t parent, const Timer& timer,
                         std::span<const Frame> frames);
  void acknowledge_unloads(ThreadRecorder& thread);
  [[nodiscard]] bool is_full() const { return full_; }
  [[nodiscard]] bool times_every_call() const { return options_.times_every_call; }
  std::optional<format::Frame> frame_of(const Frame& address);
  format::Journal* add_journal(std::uint32_t thread) noexcept;
  [[nodiscard]] Site::Mode mode_of(const Timer& timer, bool has_journal);

  [[nodiscard]] std::size_t stack_depth() const { return options_.stack_depth; }
  [[nodiscard]] bool needs_slow_path() const { return !is_recording(); }
  void notify_listener(ThreadRecorder& thread, Moment moment) const { listener_(thread, moment); }
  void change_state(State next) noexcept;
  void count_starts_and_ends(int change) noexcept;
  void account_for_time_off();

  RecorderOptions options_;
  LiveBlock block_;
  JournalFiles journal_files_;
  CommunicatorRecords communicators_;
  CallerTree callers_{*this};
  std::optional<PythonStack> python_;
  std::atomic<bool> has_python_ = false;
  std::atomic<bool> records_paths_ = false;
  std::atomic<std::uint32_t> unloads_ = 0;
  std::atomic<std::uint64_t> first_unload_ns_ = 0;
  std::atomic<std::uint64_t> last_unload_ns_ = 0;
  std::atomic<State> state_ = State::recording;
  std::atomic<bool> full_ = false;
  std::atomic<Ticks> ticks_per_millisecond_ = 1'000'000;
  std::function<void(ThreadRecorder&, Moment)> listener_;

  std::mutex mutex_;
  std::deque<ThreadRecorder> threads_;
  /// Leads through all of them, for those who cannot lock.
  std::atomic<ThreadRecorder*> newest_thread_ = nullptr;
  std::vector<ThreadRecorder*> ended_threads_;
  /// Those that only the sampler has seen.
  std::map<pid_t, ThreadRecorder*> sampled_threads_;
  std::set<std::uint32_t> timers_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> modules_;
  std::uint32_t sites_ = 0;
  /// What is left of the block's share for journals.
  std::size_t journal_room_;
  Alarms alarms_{kNever, kNever};
  int starts_and_ends_ = 0;
  /// Time since the run began that is no part of it, up to `accounted_until_`.
  Ticks paused_ = 0;
  Ticks starting_and_ending_ = 0;
  Ticks accounted_until_ = 0;

  std::mutex notes_mutex_;
  std::set<std::string, std::less<>> notes_;
  std::mutex metrics_mutex_;
  std::map<std::string, format::Metric*, std::less<>> metrics_;
};

}  // namespace taushim
