#include "core/runtime/record/thread_recorder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/changes.hpp"
#include "core/base/guest.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/record/path_recorder.hpp"
#include "core/runtime/record/recorder.hpp"
#include "core/settings/settings.hpp"

namespace taushim {
namespace {

std::uint64_t key_of(std::span<const void* const> frames) {
  std::uint64_t key = 0;
  for (const void* frame : frames) key = mixed(key, reinterpret_cast<std::uintptr_t>(frame));
  return key;
}

std::vector<Frame> locate_each(std::span<const void* const> frames) {
  std::vector<Frame> located;
  for (const void* frame : frames) located.push_back(locate_code(frame));
  return located;
}

std::uint64_t meaning_of(const std::vector<Frame>& frames) {
  const std::hash<std::string> hash;
  std::uint64_t key = 0;
  for (const Frame& frame : frames)
    key = mixed(mixed(mixed(key, hash(frame.module)), hash(frame.build_id)), frame.offset);
  return key;
}

}  // namespace

ThreadRecorder::ThreadRecorder(Recorder& recorder, format::Thread& record, format::Journal* journal)
    : stretch_start_(record.start), recorder_(recorder), record_(record) {
  if (journal != nullptr) journal_ = JournalWriter(*journal, recorder.journal_files(), record.start);
  if (auto* const waiting = recorder.block().add(format::Waiting{.thread = record.id})) waiting_ = waiting;
  muted_site_.thread = this;
  muted_site_.sizes.fill(&discarded_sizes_);
}

ThreadRecorder::~ThreadRecorder() = default;

Site& ThreadRecorder::site(const Timer& timer, const void* caller) noexcept {
  // The flag is cleared before we look, so that a change which we miss here sets it again.
  if (takes_slow_path_) takes_slow_path_ = false;
  if (!recorder_.is_recording()) return force_slow_path(), muted_site_;
  stretch_start_ = std::max(stretch_start_, recorder_.clock().resumed_at());
  journal_open_call();
  forget_addresses_if_unloaded();
  if (python_binding_.contains(caller)) return site_in_script(timer, caller);
  if (timer.is_mpi() && recorder_.options().stack_depth > 1) return site_of_stack(timer, caller);
  const auto key = reinterpret_cast<std::uintptr_t>(timer.is_mpi() ? caller : &timer);
  const std::uint64_t context = usual_context(open_, timer.is_mpi() ? timer.id : 0);
  if (Site* const usual = usual_sites_.find(key, context)) return *usual;
  if (recorder_.callers().python() != nullptr && python_binding_.size == 0) {
    const GuestScope guest;
    unless_it_throws([&] {
      if (kind_of_module(locate_code(caller).module) == CodeKind::mpi4py)
        python_binding_ = extent_of_module(caller);
      return true;
    });
    if (python_binding_.contains(caller)) return site_in_script(timer, caller);
  }
  return make_usual(find_or_add_site(timer, {&caller, caller == nullptr ? 0U : 1U}, open_), key, context);
}

Site& ThreadRecorder::make_usual(Site& site, std::uint64_t key, std::uint64_t context) noexcept {
  if (site.record == nullptr || is_in_mpi_call()) return site;
  const ErrnoScope keep_errno;
  try {
    usual_sites_.insert(key, context, &site);
  } catch (const std::bad_alloc&) {
    // The site still works, but each of its calls takes the slow path.
  }
  return site;
}

// All of mpi4py's calls of one function return to one address, so the Python line identifies the site.
Site& ThreadRecorder::site_in_script(const Timer& timer, const void* caller) noexcept {
  const ErrnoScope keep_errno;
  const auto frame = unless_it_throws([&] { return paths().python_caller(); }).value_or(std::nullopt);
  if (!frame) return find_or_add_site(timer, {&caller, 1}, open_);
  const std::uint64_t context = usual_context(open_, timer.id);
  if (Site* const usual = usual_sites_.find(frame->identity, context)) return *usual;
  const auto* const identity = std::bit_cast<const void*>(frame->identity);
  Site& site = find_or_add_site(timer, {&identity, 1}, open_, [&] { return paths().describe(*frame); });
  return make_usual(site, frame->identity, context);
}

PathRecorder& ThreadRecorder::paths() {
  if (!paths_) paths_ = std::make_unique<PathRecorder>(recorder_);
  return *paths_;
}

// Another library may take the addresses of one that was unloaded.
void ThreadRecorder::forget_addresses_if_unloaded() noexcept {
  if (!note_change(unloads_, recorder_.unloads().count())) return;
  const ErrnoScope keep_errno;
  usual_sites_.clear();
  stack_memo_.clear();
  if (paths_) paths_->forget_addresses();
}

bool ThreadRecorder::still_means_the_same(Site& site) const noexcept {
  if (site.unloads == unloads_ || site.script_line) return true;
  const GuestScope guest;
  if (unless_it_throws([&] { return meaning_of(locate_each(site.frames)); }).value_or(site.meaning) !=
      site.meaning)
    return false;
  site.unloads = unloads_;
  return true;
}

[[gnu::noinline]] Site& ThreadRecorder::site_of_stack(const Timer& timer, const void* caller) noexcept {
  const StackKey key{__builtin_frame_address(0), caller, usual_context(open_, timer.id)};
  if (Site* const known = stack_memo_.find(key)) return *known;
  const ErrnoScope keep_errno;
  std::array<const void*, kMaxStackDepth> frames;  // NOLINT(*-member-init): filled below.
  frames[0] = caller;
  const std::size_t depth =
      unless_it_throws([&] {
        return paths().unwinder().stack_from(caller, {frames.data(), recorder_.options().stack_depth});
      }).value_or(1);
  Site& site = find_or_add_site(timer, {frames.data(), depth}, open_);
  if (site.record != nullptr && paths_) stack_memo_.remember(key, paths_->unwinder().trail(), site);
  return site;
}

void ThreadRecorder::journal_open_call() {
  if (open_ != nullptr && tracing() && !std::exchange(open_->enter_journalled, true))
    journal_.enter(open_->id, open_->record->entered);
}

Site& ThreadRecorder::counterpart_of(Site& other) noexcept {
  if (other.mode == Site::Mode::muted) return muted_site_;
  if (!other.script_line) return find_or_add_site(other.timer, other.frames, nullptr);
  return find_or_add_site(other.timer, other.frames, nullptr, [&] { return *other.script_line; });
}

Site::Mode ThreadRecorder::mode_of(const Timer& timer) const {
  const RecorderOptions& options = recorder_.options();
  if (options.excludes && options.excludes(timer.name)) {
    if (timer.is_mpi())
      recorder_.annotations().add_note(
          "TAU_SELECT_FILE left out some MPI calls, whose time counts as computing", NoteKind::hides_calls);
    return Site::Mode::excluded;
  }
  if (options.clock != ClockSource::cycle_counter) return Site::Mode::detailed;
  if (!tracing()) return Site::Mode::plain;
  return timer.is_mpi() ? Site::Mode::traced : Site::Mode::detailed;
}

Site& ThreadRecorder::find_or_add_site(const Timer& timer, std::span<const void* const> frames, Site* parent,
                                       const std::function<Frame()>& script_line) noexcept {
  const std::uint32_t parent_id = parent == nullptr ? 0 : parent->record->id;
  const std::uint64_t context = std::uint64_t{parent_id} << 32 | timer.id;
  std::uint64_t key = key_of(frames);
  // Two stacks with one hash take consecutive keys.
  for (Site* site = nullptr; (site = sites_.find(key, context)) != nullptr; ++key) {
    if (std::equal(frames.begin(), frames.end(), site->frames.begin(), site->frames.end()) &&
        still_means_the_same(*site))
      return *site;
  }
  const GuestScope guest;
  try {
    // Before the site table's lock: this takes the loader's, whose holder may be running a constructor that
    // calls MPI.
    const std::vector<Frame> located = recorder_.sites().is_full() ? std::vector<Frame>()
                                       : script_line               ? std::vector{script_line()}
                                                                   : locate_each(frames);
    if (format::Site* const record = recorder_.sites().add_site(record_.id, parent_id, timer, located)) {
      Site& site = site_storage_.emplace_back(
          Site{.record = record,
               .parent = parent,
               .thread = this,
               .id = record->id,
               .mode = mode_of(timer),
               .timer = timer,
               .frames = {frames.begin(), frames.end()},
               .script_line = script_line ? std::make_unique<Frame>(located.at(0)) : nullptr,
               .meaning = meaning_of(located),
               .unloads = unloads_});
      if (timer.is_mpi()) prepare_mpi_site(site);
      sites_.insert(key, context, &site);
      return site;
    }
  } catch (const std::exception&) {
    // Running out of memory is treated like a full block.
  }
  recorder_.annotations().count_drop();
  return muted_site_;
}

void ThreadRecorder::prepare_mpi_site(Site& site) {
  site.until_look = -1;
  site.brief = std::bit_floor(std::max<Ticks>(recorder_.clock().ticks_per_millisecond() / 200, 1));
  const CallMode mode = kind_of_call(site.timer.name).mode;
  const bool may_wait =
      mode == CallMode::blocks || mode == CallMode::polls || site.timer.name == "MPI_Finalize";
  if (!may_wait || !site.is_timed() || site.is_inside_mpi()) return;
  site.stretches = recorder_.block().add(format::Stretches{.site = site.id});
  site.next_stretch_look = around(recorder_.clock().ticks_per_millisecond());
}

Ticks ThreadRecorder::enter_slowly(Site& site, Moment moment) noexcept {
  if (!site.is_timed()) return 0;
  Ticks now = recorder_.clock().now();
  if (is_due(now, moment)) {
    recorder_.threads().notify_listener(*this, moment);
    now = recorder_.clock().now();
  }
  open_ = &site;
  site.record->entered = now;
  // Journal the timer's start now, since MPI calls inside it take the fast path, which would not do so.
  if (!site.timer.is_mpi()) journal_open_call();
  return now;
}

void ThreadRecorder::leave_slowly(Site& site, Ticks start) noexcept {
  if (!site.is_timed()) return;
  const Ticks end = recorder_.clock().now();
  if (is_due(end, Moment::any)) recorder_.threads().notify_listener(*this, Moment::any);
  end_call(site, start, end);
}

// There has been a tick: by chance, or because the call stalled.
void ThreadRecorder::leave_untimed_call_slowly(Site& site) noexcept {
  if (!site.is_timed() || site.record->entered == 0) return;
  const Ticks end = recorder_.clock().now();
  count_call(site, start_of_untimed(site, end, false), end);
}

Ticks ThreadRecorder::start_of_untimed(Site& site, Ticks end, bool may_be_slow) {
  site.record->is_estimated = 1;
  // MPI calls from a callback may have read the clock since this call began.
  if (site.record->entered != sampler_.last_reading()) return site.record->entered;
  return sampler_.start_of_untimed(site, end, may_be_slow, recorder_.clock().ticks_per_millisecond());
}

CallSampler::Settled ThreadRecorder::settle_untimed(Ticks start, Ticks end) noexcept {
  const CallSampler::Settled settled = sampler_.settle(start >= sampler_.last_reading() ? start : end);
  stretch_start_ += settled.in_polls;
  return settled;
}

void ThreadRecorder::take_sample(Site& site, Ticks start, bool may_skip) noexcept {
  if (!may_skip || site.mode != Site::Mode::plain || recorder_.options().times_every_call ||
      site.is_inside_mpi())
    return sampler_.pass_sample();
  sampler_.note_sample(site, site.record->left - start, recorder_.clock().ticks_per_millisecond());
}

// bench/instructions.py leaves this out of its counts by name.
[[gnu::noinline]] void ThreadRecorder::end_notable_call(Site& site, Ticks spent) noexcept {
  if (spent >= site.brief) sampler_.note_slow(site, spent, recorder_.clock().ticks_per_millisecond());
  // Only slow calls are taken out of a stretch, which spares the hot path.
  if (spent >= site.brief && site.stretches == nullptr && !site.is_inside_mpi()) stretch_start_ += spent;
  look_closer(site, spent);
}

void ThreadRecorder::leave_poll(Site& site, Ticks start, bool failed) noexcept {
  const bool was_timed = start != 0;
  if (!site.is_timed() || (!was_timed && site.record->entered == 0)) return;
  const Ticks end = recorder_.clock().now();
  if (is_due(end, Moment::any)) recorder_.threads().notify_listener(*this, Moment::any);
  if (failed && site.polls == nullptr) {
    const ErrnoScope keep_errno;
    site.polls = recorder_.block().add(format::Polls{.site = site.id});
  }
  const bool follows_failure = sampler_.last_reading() == failed_poll_end_;
  // The poll that ends a wait may have copied a long message.
  if (!was_timed) start = start_of_untimed(site, end, !failed && follows_failure && was_only_polling_);
  const CallSampler::Settled untimed =
      sampler_.has_unsettled() ? settle_untimed(start, end) : CallSampler::Settled();
  const Ticks own_start = start;

  // A loop that only polls is one wait, so its own instructions and our wrapper's belong to the polls. The
  // journal's writer lengthens each round.
  const Ticks millisecond = recorder_.clock().ticks_per_millisecond();
  const Ticks bare_round = tracing() ? millisecond / 7'000 : millisecond / 10'000;
  const Ticks gap = start - failed_poll_end_ - untimed.in_polls;
  was_only_polling_ = follows_failure && !untimed.has_other_calls && gap <= (untimed.polls + 1) * bare_round;
  if (was_only_polling_ && untimed.polls == 0) {
    start -= gap;
  } else if (was_only_polling_) {
    site.record->total += gap;
    stretch_start_ += gap;
  }
  failed_poll_end_ = failed ? end : 0;
  if (failed && tracing() && !site.enter_journalled) {
    count_call(site, start, end);
    journal_.failed_poll(site.id, start, end, millisecond);
  } else {
    end_call(site, start, end);
  }
  if (site.polls != nullptr) failed ? ++site.polls->timed : site.polls->last_found = end;
  if (was_timed && sampler_.is_sample_due()) take_sample(site, own_start, site.polls != nullptr);
}

void ThreadRecorder::add_finished_call(Site& site, Ticks start, Ticks end) noexcept {
  if (site.is_timed()) end_call(site, start, end);
}

void ThreadRecorder::end_call(Site& site, Ticks start, Ticks end) {
  count_call(site, start, end);
  if (tracing()) journal_call(site, start, end);
}

void ThreadRecorder::journal_call(Site& site, Ticks start, Ticks end) noexcept {
  if (site.enter_journalled) [[unlikely]] {
    site.enter_journalled = false;
    return journal_.leave(end);
  }
  journal_.call(site.id, start, end);
}

void ThreadRecorder::close_abandoned_calls(std::uintptr_t stack_position) noexcept {
  // Stacks grow downwards. We cannot tell when the call was left, so it ends at the last time that we know.
  while (open_ != nullptr && open_->stack_position <= stack_position) {
    Ticks last_known = open_->record->entered;
    for (const Site& site : site_storage_) {
      if (site.parent == open_) last_known = std::max(last_known, site.record->left);
    }
    end_call(*open_, open_->record->entered != 0 ? open_->record->entered : last_known, last_known);
    sampler_.interrupt();
  }
}

void ThreadRecorder::close_open_calls() noexcept {
  const Ticks now = recorder_.clock().now();
  while (Site* const site = open_) {
    end_call(*site, site->record->entered != 0 ? site->record->entered : now, now);
    site->mode = Site::Mode::muted;
    site->is_short = false;
  }
}

bool ThreadRecorder::journal_instant(const Site& site) noexcept {
  if (site.mode != Site::Mode::excluded) return false;
  journal_.instant(recorder_.clock().now());
  return true;
}

template <journal::Type Kind>
void ThreadRecorder::journal_message(const Site& site, std::uint32_t request, std::uint32_t communicator,
                                     int peer, int tag, std::uint64_t bytes) noexcept {
  journal(site, {.type = Kind,
                 .peer = peer,
                 .tag = tag,
                 .communicator = communicator,
                 .request = request,
                 .sent = bytes,
                 .received = bytes});
}

template void ThreadRecorder::journal_message<journal::Type::send>(const Site&, std::uint32_t, std::uint32_t,
                                                                   int, int, std::uint64_t) noexcept;
template void ThreadRecorder::journal_message<journal::Type::receive>(const Site&, std::uint32_t,
                                                                      std::uint32_t, int, int,
                                                                      std::uint64_t) noexcept;
template void ThreadRecorder::journal_message<journal::Type::receive_posted>(const Site&, std::uint32_t,
                                                                             std::uint32_t, int, int,
                                                                             std::uint64_t) noexcept;

void ThreadRecorder::journal_collective(const Site& site, std::uint32_t request, std::uint32_t communicator,
                                        int root, std::uint64_t tau_size_plus_one, std::uint64_t sent,
                                        std::uint64_t received) noexcept {
  journal(site, {.type = journal::Type::collective,
                 .peer = root,
                 .communicator = communicator,
                 .request = request,
                 .sent = sent,
                 .received = received,
                 .tau_size_plus_one = tau_size_plus_one});
}

void ThreadRecorder::journal_transfer(const Site& site, std::uint32_t request, std::uint64_t sent,
                                      std::uint64_t received) noexcept {
  journal(site, {.type = journal::Type::transfer, .request = request, .sent = sent, .received = received});
}

format::Event* ThreadRecorder::event_record(const Timer& event, std::uint32_t context) {
  if (format::Event* const known = events_.find(event.id, context)) return known;
  const ErrnoScope keep_errno;
  const format::Event fresh{.id = event.id, .thread = record_.id, .context = context};
  auto* const record =
      static_cast<format::Event*>(recorder_.block().append(format::encode(fresh, event.name, "")));
  if (record != nullptr) events_.insert(event.id, context, record);
  return record;
}

void ThreadRecorder::add_event(const Timer& event, double value, bool has_context) noexcept {
  if (!recorder_.is_recording()) return;
  const auto add_to = [&](format::Event* record) {
    if (record == nullptr) return recorder_.annotations().count_drop();
    record->least = record->count == 0 ? value : std::min(record->least, value);
    record->most = record->count == 0 ? value : std::max(record->most, value);
    record->sum += value;
    record->sum_of_squares += value * value;
    ++record->count;
  };
  try {
    add_to(event_record(event, 0));
    if (has_context) add_to(event_record(event, (open_ == nullptr ? 0 : open_->id) + 1));
  } catch (const std::bad_alloc&) {
    return recorder_.annotations().count_drop();
  }
  if (!tracing()) return;
  journal_open_call();
  journal_.instant(recorder_.clock().now());
  journal_.detail(
      {.type = journal::Type::event, .event = event.id, .value_bits = std::bit_cast<std::uint64_t>(value)});
}

void ThreadRecorder::retract_message(Site& site, int peer, std::uint64_t bytes) noexcept {
  format::Sizes& sizes = sizes_of(site, format::Channel::message_sent);
  sizes.bytes.retract(bytes);
  --sizes.histogram[format::bucket_of(bytes)];
  if (peer >= 0) peer_of(site, peer).bytes.retract(bytes);
}

format::Sizes& ThreadRecorder::add_sizes(Site& site, format::Channel channel) noexcept {
  const ErrnoScope keep_errno;
  auto* const sizes = recorder_.block().add(format::Sizes{.site = site.record->id, .channel = channel});
  site.sizes[static_cast<std::size_t>(channel)] = sizes;
  if (sizes != nullptr) return *sizes;
  recorder_.annotations().count_drop();
  return discarded_sizes_;
}

format::Peer& ThreadRecorder::add_peer(Site& site, int peer) noexcept {
  if (site.record == nullptr) return discarded_peer_;
  const ErrnoScope keep_errno;
  try {
    if (auto* const record = recorder_.block().add(format::Peer{.site = site.record->id, .rank = peer})) {
      peers_.insert(reinterpret_cast<std::uintptr_t>(&site), static_cast<std::uint64_t>(peer), record);
      return *record;
    }
  } catch (const std::bad_alloc&) {
    // The drop is counted below.
  }
  recorder_.annotations().count_drop();
  return discarded_peer_;
}

Ticks ThreadRecorder::time_in_calls() const {
  Ticks total = 0;
  for (const Site& site : site_storage_) {
    if (site.timer.is_mpi() && !site.is_inside_mpi()) total += site.record->total;
  }
  return total;
}

}  // namespace taushim
