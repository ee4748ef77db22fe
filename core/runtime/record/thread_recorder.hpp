#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>

#include "core/base/pair_index.hpp"
#include "core/format/trace/journal_format.hpp"
#include "core/runtime/record/block/journal_writer.hpp"
#include "core/runtime/record/call_sampler.hpp"
#include "core/runtime/record/site.hpp"
#include "core/runtime/record/stack_memo.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"

namespace taushim {

class PathRecorder;
class Recorder;
struct ThreadTimers;

/// When a thread checks an alarm: at any clock reading, or only before a call in which we may communicate.
enum class Moment : std::uint8_t { any, communicating };
/// When each alarm is due, indexed by `Moment`.
using Alarms = std::array<Ticks, 2>;
constexpr Ticks kNever = UINT64_MAX;

/// One thread's measurements. Only that thread calls it, so nothing here locks. The inline functions are the
/// hot path; the others preserve errno and never throw.
class ThreadRecorder {
 public:
  ThreadRecorder(Recorder& recorder, format::Thread& record, format::Journal* journal);
  ThreadRecorder(const ThreadRecorder&) = delete;
  ThreadRecorder& operator=(const ThreadRecorder&) = delete;
  ~ThreadRecorder();

  /// The site of a call that was seen before and is inside no other MPI call, or null if `site` must find it.
  /// An application's timer has one site wherever it is started; pass zero and the `Timer`'s address for it.
  [[nodiscard]] Site* known_site(std::uint32_t timer, const void* caller) const {
    if (takes_slow_path_.load(std::memory_order_relaxed)) [[unlikely]] {
      return nullptr;
    }
    return usual_sites_.find(reinterpret_cast<std::uintptr_t>(caller), usual_context(open_, timer));
  }

  /// Finds or makes the site of a call inside the open one. Muted while paused, or if there is no room.
  Site& site(const Timer& timer, const void* caller) noexcept;

  /// This thread's counterpart of `other`, for crediting a request that another thread posted.
  Site& own(Site& other) { return other.thread == this ? other : counterpart_of(other); }

  /// Returns the start time, for `leave`. The clock is read last here and first in `leave`.
  [[gnu::always_inline]] Ticks enter(Site& site, std::uintptr_t stack_position, Moment moment = Moment::any) {
    site.stack_position = stack_position;
    if (site.mode > Site::Mode::traced) [[unlikely]] {
      return enter_slowly(site, moment);
    }
    const Ticks now = read_cycle_counter();
    if (is_due(now, moment)) [[unlikely]] {
      return enter_slowly(site, moment);
    }
    open_ = &site;
    std::atomic_signal_fence(std::memory_order_seq_cst);  // The `waiting` record must be stored first.
    return site.record->entered = now;
  }

  [[gnu::always_inline]] void leave(Site& site, Ticks start) {
    if (site.mode > Site::Mode::traced) [[unlikely]] {
      return leave_slowly(site, start);
    }
    const Ticks end = read_cycle_counter();
    if (is_due(end, Moment::any)) [[unlikely]] {
      return leave_slowly(site, start);
    }
    count_call(site, start, end);
    if (site.mode == Site::Mode::traced) [[unlikely]] {
      journal_call(site, start, end);
    }
  }

  /// Whether this call, which is a poll or waits for no other rank, goes untimed. If so it has now begun, and
  /// `leave_untimed_call` or `leave_untimed_poll` ends it. If not, it goes from `enter` to `leave_short_call`
  /// or `leave_poll`.
  [[gnu::always_inline]] bool enter_untimed(Site& site, std::uintptr_t stack_position) {
    if (!sampler_.skips(site)) return false;
    site.stack_position = stack_position;
    open_ = &site;
    site.record->entered = sampler_.last_reading();
    return true;
  }

  [[gnu::always_inline]] void leave_untimed_call(Site& site) {
    if (sampler_.has_ticked() || !site.is_short) [[unlikely]] {
      return leave_untimed_call_slowly(site);
    }
    close_untimed(site);
    ++site.record->calls;
  }

  [[gnu::always_inline]] void leave_untimed_poll(Site& site, bool failed) {
    if (!failed || sampler_.has_ticked() || !site.is_short) [[unlikely]] {
      return leave_poll(site, 0, failed);
    }
    close_untimed(site);
    ++site.polls->untimed;
  }

  [[gnu::always_inline]] void leave_short_call(Site& site, Ticks start) {
    leave(site, start);
    if (sampler_.is_sample_due()) [[unlikely]] {
      take_sample(site, start, true);
    }
  }

  /// Replaces `leave` for a poll, which only tests whether something is complete. `start` is zero if it was
  /// not timed.
  void leave_poll(Site& site, Ticks start, bool failed) noexcept;

  /// For the observer's thread; see `CallSampler::tick`.
  bool tick(double seconds, bool is_last) { return sampler_.tick(seconds, is_last); }

  /// The record to fill in before a call at `site` that may wait for other ranks.
  format::Waiting& waiting_at(const Site& site) {
    waiting_->site = site.id;
    return *waiting_;
  }

  /// Records a call whose start time was read before its site was known.
  void add_finished_call(Site& site, Ticks start, Ticks end) noexcept;

  [[gnu::always_inline]] void add_bytes(Site& site, format::Channel channel, std::uint64_t bytes) {
    format::Sizes& sizes = sizes_of(site, channel);
    sizes.bytes.add(bytes);
    ++sizes.histogram[format::bucket_of(bytes)];
  }

  /// A point-to-point send. `peer` is a world rank, or negative for a process of another job.
  [[gnu::always_inline]] void add_message(Site& site, int peer, std::uint64_t bytes) {
    add_bytes(site, format::Channel::message_sent, bytes);
    if (peer >= 0) [[likely]] {
      peer_of(site, peer).bytes.add(bytes);
    }
  }

  /// Call this after the blocking collective at `site`, which was the `number`th of its communicator.
  [[gnu::always_inline]] void add_instance(const Site& site, std::uint64_t communicator,
                                           std::uint32_t number) {
    if (format::Instances::hash_of(communicator, number) <= instance_limit_) [[unlikely]] {
      keep_instance(site, communicator, number);
    }
  }

  void retract_message(Site& site, int peer, std::uint64_t bytes) noexcept;

  /// A value of one of the application's events; with `has_context`, also under the open site.
  void add_event(const Timer& event, double value, bool has_context) noexcept;

  [[nodiscard]] bool tracing() const { return journal_.is_open(); }
  /// Adds a detail to the call at `site`, which has just ended. Only while tracing.
  [[gnu::always_inline]] void journal(const Site& site, const journal::Detail& detail) {
    if (site.is_timed() || journal_instant(site)) journal_.detail(detail);
  }

  // Faster forms of `journal` for the common types, which pass their fields in registers.
  template <journal::Type Kind>
  void journal_message(const Site& site, std::uint32_t request, std::uint32_t communicator, int peer, int tag,
                       std::uint64_t bytes) noexcept;
  void journal_collective(const Site& site, std::uint32_t request, std::uint32_t communicator, int root,
                          std::uint64_t tau_size_plus_one, std::uint64_t sent,
                          std::uint64_t received) noexcept;
  void journal_transfer(const Site& site, std::uint32_t request, std::uint64_t sent,
                        std::uint64_t received) noexcept;

  [[nodiscard]] Site* open_site() const { return open_; }
  [[nodiscard]] bool is_in_mpi_call() const { return open_ != nullptr && open_->timer.is_mpi(); }
  /// Ends the open calls that cannot enclose a call at `stack_position`: an exception or longjmp left them.
  void close_abandoned_calls(std::uintptr_t stack_position) noexcept;
  /// Ends the open calls now. Their later `leave` does nothing.
  void close_open_calls() noexcept;

  /// Makes `known_site` fail until `site` has run while recording. Any thread may call this.
  void force_slow_path() { takes_slow_path_ = true; }

  /// Once an alarm is due, each call at its `Moment` runs the thread list's listener. Safe from any thread.
  void set_alarms(const Alarms& alarms) {
    for (std::size_t i = 0; i < alarms.size(); ++i) alarms_[i].store(alarms[i], std::memory_order_relaxed);
  }

  /// Per-thread state of the MPI back end and of the application's timers. Each sets its member once.
  void* mpi_caches = nullptr;
  std::shared_ptr<ThreadTimers> timers;

  format::Thread& record() { return record_; }
  [[nodiscard]] std::uint32_t id() const { return record_.id; }
  /// Time in outermost MPI calls that have ended.
  [[nodiscard]] Ticks time_in_calls() const;

 private:
  static std::uint64_t usual_context(const Site* parent, std::uint32_t call) {
    return reinterpret_cast<std::uintptr_t>(parent) + (std::uint64_t{call} << 48);
  }

  [[nodiscard]] bool is_due(Ticks now, Moment moment) const {
    return now >= alarms_[static_cast<std::size_t>(moment)].load(std::memory_order_relaxed);
  }

  // The call is closed before it is counted, so that a kill in between cannot make it count twice.
  [[gnu::always_inline]] void count_call(Site& site, Ticks start, Ticks end) {
    format::Site& record = *site.record;
    // A thread that moves between unsynchronised counters can see time step back.
    const auto spent = static_cast<Ticks>(std::max<std::int64_t>(static_cast<std::int64_t>(end - start), 0));
    record.left = end;
    record.entered = 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    record.total += spent;
    if (spent < record.shortest) [[unlikely]] {
      record.shortest = spent;
    }
    if (spent > record.longest) [[unlikely]] {
      record.longest = spent;
    }
    ++record.calls;
    open_ = site.parent;
    if (sampler_.has_unsettled()) [[unlikely]] {
      settle_untimed(start, end);
    }
    sampler_.note_timed(end);
    if (site.stretches != nullptr) end_stretch(site, start, end);
    site.until_look -= static_cast<std::int64_t>(spent);
    if (site.until_look < 0 || spent >= site.brief) [[unlikely]] {
      end_notable_call(site, spent);
    }
  }

  [[gnu::always_inline]] void end_stretch(Site& site, Ticks start, Ticks end) {
    last_wait_start_ = start;
    last_stretch_ = start - std::min(start, stretch_start_);
    stretch_start_ = end;
    if ((site.stretches->total += last_stretch_) > site.next_stretch_look) [[unlikely]] {
      look_up_stretch(site);
    }
  }

  [[gnu::always_inline]] void close_untimed(Site& site) {
    site.record->entered = 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    sampler_.count_skipped(site);
    open_ = site.parent;
  }

  format::Sizes& sizes_of(Site& site, format::Channel channel) {
    format::Sizes* const sizes = site.sizes[static_cast<std::size_t>(channel)];
    if (sizes != nullptr) [[likely]] {
      return *sizes;
    }
    return add_sizes(site, channel);
  }

  format::Peer& peer_of(Site& site, int peer) {
    format::Peer* record = site.last_peer;
    if (record != nullptr && record->rank == peer) [[likely]] {
      return *record;
    }
    record = peers_.find(reinterpret_cast<std::uintptr_t>(&site), static_cast<std::uint64_t>(peer));
    return record != nullptr ? *(site.last_peer = record) : add_peer(site, peer);
  }

  Ticks enter_slowly(Site& site, Moment moment) noexcept;
  void journal_call(Site& site, Ticks start, Ticks end) noexcept;
  bool journal_instant(const Site& site) noexcept;
  void journal_open_call();
  format::Event* event_record(const Timer& event, std::uint32_t context);
  void leave_slowly(Site& site, Ticks start) noexcept;
  void leave_untimed_call_slowly(Site& site) noexcept;
  Ticks start_of_untimed(Site& site, Ticks end, bool may_be_slow);
  CallSampler::Settled settle_untimed(Ticks start, Ticks end) noexcept;
  void take_sample(Site& site, Ticks start, bool may_skip) noexcept;
  void end_notable_call(Site& site, Ticks spent) noexcept;
  void end_call(Site& site, Ticks start, Ticks end);
  void prepare_mpi_site(Site& site);
  Site& make_usual(Site& site, std::uint64_t key, std::uint64_t context) noexcept;
  Site& site_of_stack(const Timer& timer, const void* caller) noexcept;
  Site& counterpart_of(Site& other) noexcept;
  Site& site_in_script(const Timer& timer, const void* caller) noexcept;
  /// `script_line` gives the frame of a new site in Python, whose identity `frames` then holds.
  Site& find_or_add_site(const Timer& timer, std::span<const void* const> frames, Site* parent,
                         const std::function<Frame()>& script_line = {}) noexcept;
  bool still_means_the_same(Site& site) const noexcept;
  void forget_addresses_if_unloaded() noexcept;
  [[nodiscard]] Site::Mode mode_of(const Timer& timer) const;
  PathRecorder& paths();

  // In call_details.cpp.
  void look_closer(Site& site, Ticks spent) noexcept;
  void count_duration(Site& site, Ticks spent, bool is_slow) noexcept;
  void look_up_callers(Site& site, Ticks spent, bool is_slow) noexcept;
  void look_up_stretch(Site& site) noexcept;
  format::Path* path_to(Site& site) noexcept;
  void keep_instance(const Site& site, std::uint64_t communicator, std::uint32_t number) noexcept;
  Ticks around(Ticks mean);

  format::Sizes& add_sizes(Site& site, format::Channel channel) noexcept;
  format::Peer& add_peer(Site& site, int peer) noexcept;

  Site* open_ = nullptr;
  std::atomic<bool> takes_slow_path_ = true;
  CallSampler sampler_;
  std::array<std::atomic<Ticks>, 2> alarms_{kNever, kNever};
  format::Waiting* waiting_ = &discarded_waiting_;
  /// When the current stretch began, the length of the last one, and when the call after that one began.
  Ticks stretch_start_ = 0;
  Ticks last_stretch_ = 0;
  Ticks last_wait_start_ = 0;
  std::uint64_t instance_limit_ = UINT64_MAX;
  /// The subset of `sites_` that `known_site` can return without the slow path.
  PairIndex<Site> usual_sites_;
  JournalWriter journal_;
  PairIndex<format::Peer> peers_;
  PairIndex<Site> sites_;
  PairIndex<format::Event> events_;
  Recorder& recorder_;
  format::Thread& record_;
  std::deque<Site> site_storage_;
  StackMemo<Site> stack_memo_;
  std::unique_ptr<PathRecorder> paths_;
  /// The address range of mpi4py's module, once it has made a call.
  AddressRange python_binding_;
  /// The count of unloads when this thread last cleared its caches of addresses.
  std::uint32_t unloads_ = 0;
  std::uint64_t random_ = 1;
  /// When the last timed poll ended, if it found nothing.
  Ticks failed_poll_end_ = 0;
  /// Whether the thread did nothing but poll before that one.
  bool was_only_polling_ = false;

  // Where unrecorded updates land, so that the hot path needs no branch for them.
  Site muted_site_;
  format::Sizes discarded_sizes_{};
  format::Peer discarded_peer_{};
  format::Waiting discarded_waiting_{};
};

}  // namespace taushim
