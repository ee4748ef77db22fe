#include "core/record/thread_recorder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/guest.hpp"
#include "core/data/record_bytes.hpp"
#include "core/record/recorder.hpp"
#include "core/settings/settings.hpp"

namespace taushim {
namespace {

// For one frame this is the address itself, which is the key that `known_site` uses.
std::uint64_t key_of(std::span<const void* const> frames) {
  std::uint64_t key = 0;
  for (const void* frame : frames)
    key = (key ^ (key >> 29)) * 0xBF58476D1CE4E5B9ULL + reinterpret_cast<std::uintptr_t>(frame);
  return key;
}

}  // namespace

ThreadRecorder::ThreadRecorder(Recorder& recorder, format::Thread& record, format::Journal* journal)
    : recorder_(recorder), record_(record) {
  if (journal != nullptr)
    journal_ = std::make_unique<JournalWriter>(*journal, recorder.journal_files(), record.start);
  muted_site_.thread = this;
  muted_site_.sizes.fill(&discarded_sizes_);
}

ThreadRecorder::~ThreadRecorder() = default;

Site& ThreadRecorder::site(const Timer& timer, const void* caller) noexcept {
  if (!recorder_.is_recording()) return muted_site_;
  if (open_ != nullptr && journal_ && !std::exchange(open_->enter_journalled, true)) {
    journal_->enter(open_->record->id, open_->record->entered);
  }
  const Unwinder* const unwinder = recorder_.unwinder();
  if (unwinder == nullptr) return find_or_add_site(timer, {&caller, 1}, open_);
  const ErrnoScope keep_errno;
  std::array<const void*, kMaxStackDepth> frames;  // NOLINT(*-member-init): filled below.
  const std::size_t depth = unwinder->stack_from(caller, {frames.data(), recorder_.stack_depth()});
  return find_or_add_site(timer, {frames.data(), depth}, open_);
}

Site& ThreadRecorder::counterpart_of(Site& other) noexcept {
  return other.mode == Site::Mode::muted ? muted_site_ : find_or_add_site(other.timer, other.frames, nullptr);
}

Site& ThreadRecorder::find_or_add_site(const Timer& timer, std::span<const void* const> frames,
                                       Site* parent) noexcept {
  const std::uint32_t parent_id = parent == nullptr ? 0 : parent->record->id;
  const std::uint64_t context = std::uint64_t{parent_id} << 32 | timer.id;
  std::uint64_t key = key_of(frames);
  // Two stacks with one hash take consecutive keys.
  for (Site* site = nullptr; (site = sites_.find(key, context)) != nullptr; ++key) {
    if (std::equal(frames.begin(), frames.end(), site->frames.begin(), site->frames.end())) return *site;
  }
  const GuestScope guest;
  try {
    if (format::Site* const record = recorder_.add_site(record_.id, parent_id, timer, frames)) {
      Site& site = site_storage_.emplace_back(Site{.record = record,
                                                   .parent = parent,
                                                   .thread = this,
                                                   .mode = recorder_.mode_of(timer),
                                                   .timer = timer,
                                                   .frames = {frames.begin(), frames.end()}});
      sites_.insert(key, context, &site);
      return site;
    }
  } catch (const std::exception&) {
    // Out of memory is one more way to have no room.
  }
  recorder_.count_drop();
  return muted_site_;
}

Ticks ThreadRecorder::enter_slowly(Site& site) noexcept {
  if (site.mode != Site::Mode::detailed) return 0;
  open_ = &site;
  return site.record->entered = recorder_.now();
}

void ThreadRecorder::leave_slowly(Site& site, Ticks start) noexcept {
  if (site.mode == Site::Mode::detailed) end_call(site, start, recorder_.now());
}

void ThreadRecorder::add_finished_call(Site& site, Ticks start, Ticks end) noexcept {
  if (site.mode == Site::Mode::plain || site.mode == Site::Mode::detailed) end_call(site, start, end);
}

void ThreadRecorder::end_call(Site& site, Ticks start, Ticks end) {
  count_call(site, start, end);
  if (!journal_) return;
  if (std::exchange(site.enter_journalled, false)) {
    journal_->leave(end);
  } else {
    journal_->call(site.record->id, start, end);
  }
}

void ThreadRecorder::close_abandoned_calls(std::uintptr_t stack_position) noexcept {
  // Stacks grow downwards. When the call was left is unknown, so it gets no more time than is known.
  while (open_ != nullptr && open_->stack_position <= stack_position) {
    Ticks last_known = open_->record->entered;
    for (const Site& site : site_storage_) {
      if (site.parent == open_) last_known = std::max(last_known, site.record->left);
    }
    end_call(*open_, open_->record->entered, last_known);
  }
}

void ThreadRecorder::close_open_calls() noexcept {
  const Ticks now = recorder_.now();
  while (Site* const site = open_) {
    end_call(*site, site->record->entered, now);
    site->mode = Site::Mode::muted;
  }
}

void ThreadRecorder::journal(const Site& site, const journal::Detail& detail) noexcept {
  if (site.mode == Site::Mode::detailed) {
    journal_->detail(detail);
  } else if (site.mode == Site::Mode::excluded) {
    journal_->loose_detail(recorder_.now(), detail);
  }
}

void ThreadRecorder::retract_message(Site& site, int peer, std::uint64_t bytes) noexcept {
  format::Sizes& sizes = sizes_of(site, format::Channel::message_sent);
  sizes.bytes.retract(bytes);
  --sizes.histogram[format::bucket_of(bytes)];
  if (peer >= 0) peer_of(site, peer).bytes.retract(bytes);
}

format::Sizes& ThreadRecorder::add_sizes(Site& site, format::Channel channel) noexcept {
  const ErrnoScope keep_errno;
  auto* const sizes = recorder_.append(format::Sizes{.site = site.record->id, .channel = channel});
  site.sizes[static_cast<std::size_t>(channel)] = sizes;
  if (sizes != nullptr) return *sizes;
  recorder_.count_drop();
  return discarded_sizes_;
}

format::Peer& ThreadRecorder::add_peer(Site& site, int peer) noexcept {
  if (site.record == nullptr) return discarded_peer_;
  const ErrnoScope keep_errno;
  try {
    if (auto* const record = recorder_.append(format::Peer{.site = site.record->id, .rank = peer})) {
      peers_.insert(reinterpret_cast<std::uintptr_t>(&site), static_cast<std::uint64_t>(peer), record);
      return *record;
    }
  } catch (const std::bad_alloc&) {
    // Counted below.
  }
  recorder_.count_drop();
  return discarded_peer_;
}

Ticks ThreadRecorder::time_in_calls() const {
  Ticks total = 0;
  for (const Site& site : site_storage_) total += site.parent == nullptr ? site.record->total : 0;
  return total;
}

}  // namespace taushim
