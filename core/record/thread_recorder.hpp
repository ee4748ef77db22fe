#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>

#include "core/data/journal_format.hpp"
#include "core/record/pair_index.hpp"
#include "core/record/site.hpp"

namespace taushim {

class JournalWriter;
class Recorder;

/// One thread's measurements. Only that thread calls it, so nothing here locks. What is inline is the hot
/// path; what is not keeps errno and never throws.
class ThreadRecorder {
 public:
  ThreadRecorder(Recorder& recorder, format::Thread& record, format::Journal* journal);
  ThreadRecorder(const ThreadRecorder&) = delete;
  ThreadRecorder& operator=(const ThreadRecorder&) = delete;
  ~ThreadRecorder();

  /// The site of a top-level call that was seen before; null if `site` must decide.
  [[nodiscard]] Site* known_site(std::uint32_t timer, const void* caller) const {
    if (open_ != nullptr || diverted_.load(std::memory_order_relaxed)) [[unlikely]] {
      return nullptr;
    }
    return sites_.find(reinterpret_cast<std::uintptr_t>(caller), timer);
  }

  /// Finds or makes the site of a call inside the open one. Muted while paused, or if there is no room.
  Site& site(const Timer& timer, const void* caller) noexcept;

  /// This thread's counterpart of `other`, for crediting a request that another thread posted.
  Site& own(Site& other) { return other.thread == this ? other : counterpart_of(other); }

  /// Returns the start, for `leave`. The clock is read last here and first there.
  Ticks enter(Site& site, std::uintptr_t stack_position) {
    site.stack_position = stack_position;
    if (site.mode != Site::Mode::plain) [[unlikely]] {
      return enter_slowly(site);
    }
    open_ = &site;
    return site.record->entered = read_cycle_counter();
  }

  void leave(Site& site, Ticks start) {
    if (site.mode != Site::Mode::plain) [[unlikely]] {
      return leave_slowly(site, start);
    }
    count_call(site, start, read_cycle_counter());
  }

  /// For a call whose start was read before its site was known.
  void add_finished_call(Site& site, Ticks start, Ticks end) noexcept;

  void add_bytes(Site& site, format::Channel channel, std::uint64_t bytes) {
    format::Sizes& sizes = sizes_of(site, channel);
    sizes.bytes.add(bytes);
    ++sizes.histogram[format::bucket_of(bytes)];
  }

  /// A point-to-point send. `peer` is a world rank, or negative for a process of another job.
  void add_message(Site& site, int peer, std::uint64_t bytes) {
    add_bytes(site, format::Channel::message_sent, bytes);
    if (peer >= 0) peer_of(site, peer).bytes.add(bytes);
  }

  void retract_message(Site& site, int peer, std::uint64_t bytes) noexcept;

  [[nodiscard]] bool tracing() const { return journal_ != nullptr; }
  /// Adds a detail to the call at `site`, which has just ended. Only while tracing.
  void journal(const Site& site, const journal::Detail& detail) noexcept;

  [[nodiscard]] const Site* open_site() const { return open_; }
  /// Ends the open calls that cannot enclose one at `stack_position`: control has left them without
  /// returning.
  void close_abandoned_calls(std::uintptr_t stack_position) noexcept;
  /// Ends the open calls now. Their later `leave` does nothing.
  void close_open_calls() noexcept;

  /// Makes `known_site` fail. Any thread may call this.
  void divert(bool on) { diverted_.store(on, std::memory_order_relaxed); }

  format::Thread& record() { return record_; }
  /// Time in top-level calls that have ended.
  [[nodiscard]] Ticks time_in_calls() const;

 private:
  void count_call(Site& site, Ticks start, Ticks end) {
    format::Site& record = *site.record;
    // A thread that moves between unsynchronised counters can see time step back.
    const Ticks spent = end > start ? end - start : 0;
    record.total += spent;
    if (spent < record.shortest) record.shortest = spent;
    if (spent > record.longest) record.longest = spent;
    record.left = end;
    record.entered = 0;
    ++record.calls;
    open_ = site.parent;
  }

  format::Sizes& sizes_of(Site& site, format::Channel channel) {
    format::Sizes* const sizes = site.sizes[static_cast<std::size_t>(channel)];
    return sizes != nullptr ? *sizes : add_sizes(site, channel);
  }

  format::Peer& peer_of(Site& site, int peer) {
    format::Peer* record = site.last_peer;
    if (record != nullptr && record->rank == peer) return *record;
    record = peers_.find(reinterpret_cast<std::uintptr_t>(&site), static_cast<std::uint64_t>(peer));
    return record != nullptr ? *(site.last_peer = record) : add_peer(site, peer);
  }

  Ticks enter_slowly(Site& site) noexcept;
  void leave_slowly(Site& site, Ticks start) noexcept;
  void end_call(Site& site, Ticks start, Ticks end);
  Site& counterpart_of(Site& other) noexcept;
  Site& find_or_add_site(const Timer& timer, std::span<const void* const> frames, Site* parent) noexcept;
  format::Sizes& add_sizes(Site& site, format::Channel channel) noexcept;
  format::Peer& add_peer(Site& site, int peer) noexcept;

  Site* open_ = nullptr;
  std::atomic<bool> diverted_ = false;
  PairIndex<Site> sites_;
  PairIndex<format::Peer> peers_;
  std::unique_ptr<JournalWriter> journal_;
  Recorder& recorder_;
  format::Thread& record_;
  std::deque<Site> site_storage_;

  // Where unrecorded updates land, so that the hot path needs no branch for them.
  Site muted_site_;
  format::Sizes discarded_sizes_{};
  format::Peer discarded_peer_{};
};

}  // namespace taushim
