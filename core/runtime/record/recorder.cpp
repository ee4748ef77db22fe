#include "core/runtime/record/recorder.hpp"

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/base/guest.hpp"
#include "core/format/rank_file.hpp"
#include "core/runtime/record/live_copy.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"
#include "core/runtime/stacks/step_rule.hpp"

namespace taushim {

Recorder::Recorder(RecorderOptions options)
    : options_(std::move(options)),
      block_(options_.capacity),
      journal_files_(options_.journal_limit),
      communicators_(block_, is_tracing() ? &journal_files_ : nullptr),
      journal_room_(options_.capacity / 2) {
  if (options_.stack_depth > 1) load_libunwind();
  format::Header& header = block_.header();
  header.world_size = 1;
  header.epoch_offset_ns = read_epoch_offset();
  header.first_clock = header.last_clock = read_clock_pair(options_.clock);
}

ThreadRecorder* Recorder::begin_thread() noexcept {
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  const pid_t id = kernel_thread_id();
  const auto sampled = sampled_threads_.extract(id);
  return sampled ? sampled.mapped() : add_thread(id);
}

std::optional<std::uint32_t> Recorder::sampled_thread(pid_t kernel_id, bool adds) {
  const std::lock_guard lock(mutex_);
  const auto known = std::find_if(threads_.rbegin(), threads_.rend(), [&](ThreadRecorder& each) {
    return each.record().kernel_id == static_cast<std::uint32_t>(kernel_id);
  });
  if (known != threads_.rend()) return known->record().id;
  ThreadRecorder* const thread = adds ? add_thread(kernel_id) : nullptr;
  if (thread == nullptr) return std::nullopt;
  sampled_threads_[kernel_id] = thread;
  return thread->record().id;
}

void Recorder::end_sampled_thread(pid_t kernel_id) noexcept {
  std::unique_lock lock(mutex_);
  const auto sampled = sampled_threads_.extract(kernel_id);
  lock.unlock();
  if (sampled) end_thread(*sampled.mapped());
}

ThreadRecorder* Recorder::add_thread(pid_t kernel_id) noexcept {
  if (threads_.size() >= kDistinctThreads && !ended_threads_.empty()) {
    ThreadRecorder* const thread = ended_threads_.back();
    ended_threads_.pop_back();
    thread->record().kernel_id = static_cast<std::uint32_t>(kernel_id);
    thread->record().end = 0;
    return thread;
  }
  const auto id = static_cast<std::uint32_t>(threads_.size());
  auto* const record =
      full_ ? nullptr
            : append(format::Thread{
                  .id = id, .kernel_id = static_cast<std::uint32_t>(kernel_id), .start = now()});
  if (record == nullptr) return nullptr;
  try {
    ended_threads_.reserve(threads_.size() + 1);  // So that `end_thread` cannot fail.
    ThreadRecorder& thread = threads_.emplace_back(*this, *record, is_tracing() ? add_journal(id) : nullptr);
    thread.force_slow_path(needs_slow_path());
    thread.set_alarms(alarms_);
    thread.older_ = newest_thread_;
    return newest_thread_ = &thread;
  } catch (const std::bad_alloc&) {
    // Its record stays, and has the id that the next thread would get.
    full_ = true;
    return nullptr;
  }
}

// Buffers shrink as their share of the block runs out, so that thousands of threads get one.
format::Journal* Recorder::add_journal(std::uint32_t thread) noexcept {
  constexpr std::size_t kSmallest = 4096;
  const auto size = static_cast<std::uint32_t>(
      std::min<std::size_t>(options_.journal_buffer, std::max(kSmallest, journal_room_ / (thread + 2))));
  format::Journal* const journal =
      size <= journal_room_ ? append(format::Journal{.thread = thread, .capacity = size}, size) : nullptr;
  if (journal != nullptr) {
    journal_room_ -= size;
    journal_files_.reserve(size);
  } else {
    if (append(format::Journal{.thread = thread, .truncated = 1}) == nullptr) count_drop();
    add_note("some threads were not traced, for lack of memory; their calls are in the profile");
  }
  return journal;
}

void Recorder::end_thread(ThreadRecorder& thread) noexcept {
  if (is_stopped()) return;
  const ErrnoScope keep_errno;
  thread.close_abandoned_calls(std::numeric_limits<std::uintptr_t>::max());
  const std::lock_guard lock(mutex_);
  thread.record().end = now();
  ended_threads_.push_back(&thread);
}

void Recorder::change_state(State next) noexcept {
  if (is_stopped()) return;
  const ErrnoScope keep_errno;
  const std::lock_guard lock(mutex_);
  if (state_ == next || is_stopped()) return;
  account_for_time_off();
  if (next == State::stopped) store_whole(block_.header().last_clock, read_clock_pair(options_.clock));
  state_ = next;
  // The slow path ends itself, in `acknowledge_unloads`, on a thread that has yet to hear of an unload.
  for (ThreadRecorder& thread : threads_)
    thread.force_slow_path(needs_slow_path() || thread.unloads_ != unloads_);
}

void Recorder::use_python(const PythonStack& python) {
  const std::lock_guard lock(mutex_);
  if (!python_) python_ = python;
  has_python_ = true;
}

void Recorder::notice_unload() noexcept {
  std::uint64_t none = 0;
  first_unload_ns_.compare_exchange_strong(none, last_unload_ns_ = monotonic_nanoseconds());
  ++unloads_;
  for (ThreadRecorder* thread = newest_thread_; thread != nullptr; thread = thread->older_)
    thread->force_slow_path(true);
}

void Recorder::acknowledge_unloads(ThreadRecorder& thread) {
  const std::lock_guard lock(mutex_);
  thread.force_slow_path(needs_slow_path());
  thread.unloads_ = unloads_;
}

void Recorder::count_starts_and_ends(int change) noexcept {
  if (is_stopped()) return;
  const ErrnoScope keep_errno;
  const std::lock_guard lock(mutex_);
  account_for_time_off();
  starts_and_ends_ += change;
}

// Before any change in what the time is spent on.
void Recorder::account_for_time_off() {
  format::Header& header = block_.header();
  if (header.init_end == 0) return;
  const Ticks until = std::max(now(), accounted_until_);
  const Ticks elapsed = until - std::exchange(accounted_until_, until);
  if (state_ == State::paused) {
    paused_ += elapsed;
  } else if (starts_and_ends_ > 0) {
    starting_and_ending_ += elapsed;
  }
  if (header.finalize_begin != 0) return;
  header.paused = paused_;
  header.starting_and_ending = starting_and_ending_;
}

void Recorder::set_rank(int rank, int world_size) {
  const std::lock_guard lock(mutex_);
  block_.header().rank = rank;
  block_.header().world_size = world_size;
  store_whole(block_.header().last_clock, read_clock_pair(options_.clock));
}

void Recorder::mark_init_end(ThreadRecorder& thread) {
  thread.record().in_calls_before_init_end = thread.time_in_calls();
  const std::lock_guard lock(mutex_);
  format::Header& header = block_.header();
  store_whole(header.last_clock, read_clock_pair(options_.clock));
  const double seconds = Timebase(header.first_clock, header.last_clock, 0).seconds(1'000'000);
  ticks_per_millisecond_ = static_cast<Ticks>(1000 / seconds);

  header.init_end = accounted_until_ = now();
}

void Recorder::mark_finalize_begin() {
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  account_for_time_off();
  block_.header().finalize_begin = now();
}

void Recorder::reopen_run() {
  const std::lock_guard lock(mutex_);
  std::atomic_ref(block_.header().flags) &= ~format::finalized;
  block_.header().finalize_begin = 0;
  account_for_time_off();
}

bool Recorder::has_trusted_clock() const noexcept {
  try {
    return options_.clock != ClockSource::cycle_counter || !has_kernel_rejected_counter();
  } catch (const std::exception&) {
    return true;
  }
}

bool Recorder::stamp_clock() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && !is_stopped()) store_whole(block_.header().last_clock, read_clock_pair(options_.clock));
  return lock.owns_lock();
}

void Recorder::add_metadata(const Metadata& pairs) {
  for (const auto& [key, value] : pairs) {
    if (block_.append(format::encode(format::Metadata{}, key, value)) == nullptr) count_drop();
  }
}

format::Communicator* Recorder::add_communicator(format::Communicator facts,
                                                 std::span<const format::RankRun> local,
                                                 std::span<const format::RankRun> remote) {
  if (is_stopped()) return nullptr;
  format::Communicator* const record = communicators_.add(facts, local, remote);
  if (record == nullptr) count_drop();
  return record;
}

void Recorder::free_communicator(format::Communicator& record) noexcept {
  if (!is_stopped() && !communicators_.free(record))
    add_note("the trace lacks the members of some communicators");
}

void Recorder::add_note(std::string_view sentence, NoteKind kind) noexcept {
  const ErrnoScope keep_errno;
  const std::lock_guard lock(notes_mutex_);
  if (notes_.contains(sentence)) return;
  try {
    const format::Note note{.hides_calls = kind == NoteKind::hides_calls ? 1U : 0U};
    if (block_.append(format::encode(note, sentence, "")) == nullptr) throw std::bad_alloc();
    notes_.emplace(sentence);
  } catch (const std::bad_alloc&) {
    if (kind == NoteKind::hides_calls) count_drop();
  }
}

format::Metric* Recorder::record_of(const Metric& metric) noexcept {
  const std::lock_guard lock(metrics_mutex_);
  return unless_it_throws([&] {
           const auto id = static_cast<std::uint32_t>(metrics_.size());
           const auto [entry, is_new] = metrics_.try_emplace(std::string(metric.name));
           const format::Metric record{.id = id,
                                       .unit = metric.unit,
                                       .combine = metric.combine,
                                       .value = std::numeric_limits<double>::quiet_NaN()};
           if (is_new)
             entry->second =
                 static_cast<format::Metric*>(block_.append(format::encode(record, metric.name, "")));
           return entry->second;
         })
      .value_or(nullptr);
}

void Recorder::set_metric(const Metric& metric, double value) noexcept {
  if (format::Metric* const record = record_of(metric))
    std::atomic_ref(record->value).store(value, std::memory_order_relaxed);
}

RankData Recorder::read_back() {
  std::unique_lock lock(mutex_);
  if (!is_stopped()) store_whole(block_.header().last_clock, read_clock_pair(options_.clock));
  const std::string block = block_.copy();
  lock.unlock();
  return parse_rank_data(block);
}

RankData Recorder::read_back_times() {
  std::unique_lock lock(mutex_);
  if (!is_stopped()) store_whole(block_.header().last_clock, read_clock_pair(options_.clock));
  const std::string block = block_.copy_times();
  lock.unlock();
  return parse_rank_data(block);
}

void Recorder::set_alarms(const Alarms& alarms) {
  const std::lock_guard lock(mutex_);
  alarms_ = alarms;
  for (ThreadRecorder& thread : threads_) thread.set_alarms(alarms);
}

void Recorder::count_drop() noexcept {
  if (!is_stopped()) std::atomic_ref(block_.header().dropped).fetch_add(1, std::memory_order_relaxed);
}

std::optional<format::Frame> Recorder::frame_of(const Frame& address) {
  std::pair key(address.module, address.build_id);
  auto module = modules_.find(key);
  if (module == modules_.end()) {
    const auto id = static_cast<std::uint32_t>(modules_.size());
    if (block_.append(format::encode(format::Module{.id = id}, address.module, address.build_id)) == nullptr)
      return {};
    module = modules_.emplace(std::move(key), id).first;
  }
  return format::Frame{module->second, address.kind, address.offset};
}

std::optional<format::Frame> Recorder::add_frame(const Frame& frame) {
  const std::lock_guard lock(mutex_);
  return frame_of(frame);
}

format::Site* Recorder::add_site(std::uint32_t thread, std::uint32_t parent, const Timer& timer,
                                 std::span<const Frame> frames) {
  if (full_) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto no_room = [&] {
    full_ = true;
    return nullptr;
  };
  if (!timers_.contains(timer.id)) {
    if (block_.append(format::encode(format::Timer{.id = timer.id}, timer.name, timer.group)) == nullptr)
      return no_room();
    timers_.insert(timer.id);
  }
  std::string trailer;
  for (const Frame& address : frames) {
    const auto frame = frame_of(address);
    if (!frame) return no_room();
    trailer += format::bytes_of(*frame);
  }
  const format::Site site{.shortest = std::numeric_limits<Ticks>::max(),
                          .id = sites_ + 1,
                          .parent = parent,
                          .thread = thread,
                          .timer = timer.id,
                          .frames = static_cast<std::uint32_t>(frames.size())};
  auto* const record = static_cast<format::Site*>(block_.append(format::encode(site, trailer)));
  if (record == nullptr) return no_room();
  ++sites_;
  return record;
}

Site::Mode Recorder::mode_of(const Timer& timer, bool has_journal) {
  if (options_.excludes && options_.excludes(timer.name)) {
    if (timer.is_mpi())
      add_note("TAU_SELECT_FILE left out some MPI calls, whose time counts as computing",
               NoteKind::hides_calls);
    return Site::Mode::excluded;
  }
  if (options_.clock != ClockSource::cycle_counter) return Site::Mode::detailed;
  if (!has_journal) return Site::Mode::plain;
  return timer.is_mpi() ? Site::Mode::traced : Site::Mode::detailed;
}

}  // namespace taushim
