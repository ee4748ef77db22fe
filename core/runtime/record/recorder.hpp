#pragma once

#include <functional>

#include "core/runtime/record/block/annotations.hpp"
#include "core/runtime/record/block/communicator_records.hpp"
#include "core/runtime/record/block/instance_sample.hpp"
#include "core/runtime/record/block/site_table.hpp"
#include "core/runtime/record/caller_tree.hpp"
#include "core/runtime/record/thread_list.hpp"
#include "core/runtime/record/unloads.hpp"

namespace taushim {

struct RecorderOptions {
  ClockSource clock = ClockSource::monotonic;
  std::size_t capacity = LiveBlock::default_capacity();
  /// Above 1, calls with different stacks get different sites.
  std::uint32_t stack_depth = 1;
  /// The size of each thread's journal buffer, while the block has room. Zero turns journals off.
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
  InstanceSample& instances() { return instances_; }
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
  /// Call this after `dlclose`. It only sets flags, which make each thread clear its caches of addresses.
  void notice_unload() noexcept {
    unloads_.add();
    threads_.force_slow_path();
  }

  /// All that is recorded so far, with open calls counted up to now.
  RankData read_back();
  /// A much faster `read_back` that has only the metrics and the time of each timer.
  RankData read_back_times();

 private:
  const RecorderOptions options_;
  LiveBlock block_{options_.capacity};
  RunClock clock_{block_, options_.clock};
  Annotations annotations_{block_, clock_};
  SiteTable sites_{block_};
  InstanceSample instances_{block_};
  Unloads unloads_;
  CallerTree callers_{block_, sites_, unloads_};
  JournalFiles journal_files_{options_.journal_limit};
  CommunicatorRecords communicators_{block_, clock_, annotations_, is_tracing() ? &journal_files_ : nullptr};
  ThreadList threads_{*this};
};

}  // namespace taushim
