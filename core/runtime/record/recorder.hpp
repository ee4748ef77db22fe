#pragma once

#include <functional>

#include "core/runtime/record/block/annotations.hpp"
#include "core/runtime/record/block/communicator_records.hpp"
#include "core/runtime/record/block/site_table.hpp"
#include "core/runtime/record/caller_tree.hpp"
#include "core/runtime/record/thread_list.hpp"
#include "core/runtime/record/unloads.hpp"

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

/// Holds the live block and the parts that record into it, and switches recording on and off.
class Recorder {
 public:
  explicit Recorder(RecorderOptions options);

  [[nodiscard]] const RecorderOptions& options() const { return options_; }
  LiveBlock& block() { return block_; }
  RunClock& clock() { return clock_; }
  [[nodiscard]] const RunClock& clock() const { return clock_; }
  Annotations& annotations() { return annotations_; }
  SiteTable& sites() { return sites_; }
  Unloads& unloads() { return unloads_; }
  CallerTree& callers() { return callers_; }
  JournalFiles& journal_files() { return journal_files_; }
  CommunicatorRecords& communicators() { return communicators_; }
  ThreadList& threads() { return threads_; }

  [[nodiscard]] bool is_tracing() const { return options_.journal_buffer != 0; }
  [[nodiscard]] bool is_recording() const { return clock_.state() == RunClock::State::recording; }
  [[nodiscard]] bool is_stopped() const { return clock_.state() == RunClock::State::stopped; }
  void set_state(RunClock::State next) noexcept {
    clock_.set_state(next);
    threads_.force_slow_path();
  }
  /// Call this after `dlclose`. It only sets flags, by which each thread drops the addresses that it knows.
  void notice_unload() noexcept {
    unloads_.add();
    threads_.force_slow_path();
  }

  /// All that is recorded so far, with open calls counted up to now.
  RankData read_back();
  /// Much quicker, with only the metrics and the time of each timer.
  RankData read_back_times();

 private:
  const RecorderOptions options_;
  LiveBlock block_{options_.capacity};
  RunClock clock_{block_, options_.clock};
  Annotations annotations_{block_, clock_};
  SiteTable sites_{block_};
  Unloads unloads_;
  CallerTree callers_{block_, sites_, unloads_};
  JournalFiles journal_files_{options_.journal_limit};
  CommunicatorRecords communicators_{block_, clock_, annotations_, is_tracing() ? &journal_files_ : nullptr};
  ThreadList threads_{*this};
};

}  // namespace taushim
