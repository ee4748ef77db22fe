#include "core/runtime/record/block/live_copy.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <deque>
#include <utility>

#include "core/base/pair_index.hpp"
#include "core/format/record_bytes.hpp"

namespace taushim {
namespace {

using ClockWords [[gnu::vector_size(16), gnu::may_alias]] = std::uint64_t;
using LiveWord [[gnu::may_alias]] = std::uint64_t;
static_assert(offsetof(format::Header, last_clock) % sizeof(ClockWords) == 0);

// The hot path uses plain stores, so these loads race with it by design. Aligned words are never torn.
[[gnu::no_sanitize_thread]] std::uint64_t live_word(const char* place) {
  return *reinterpret_cast<const volatile LiveWord*>(place);
}

[[gnu::no_sanitize_thread]] ClockPair live_clock(const char* place) {
  const ClockWords words = *reinterpret_cast<const volatile ClockWords*>(place);
  return {words[0], words[1]};
}

void keep_load_order() {
#if !defined(__SANITIZE_THREAD__)
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
}

// Last word first: a site's call is closed before it is counted, so its count must be read before its start.
void copy_backwards(const char* from, std::size_t size, void* to) {
  for (std::size_t at = size; at != 0;) {
    at -= sizeof(LiveWord);
    const std::uint64_t word = live_word(from + at);
    std::memcpy(static_cast<char*>(to) + at, &word, sizeof word);
    keep_load_order();
  }
}

template <class Record>
Record live_record(const char* place) {
  Record record{};
  copy_backwards(place, sizeof record, &record);
  return record;
}

format::Header live_header(const char* block) {
  auto header = live_record<format::Header>(block);
  header.last_clock = live_clock(block + offsetof(format::Header, last_clock));
  return header;
}

Ticks total_until(Ticks now, const format::Site& site) {
  return site.total + (site.entered == 0 ? 0 : now - std::min(now, site.entered));
}

void append_live(std::string& copy, const char* record, std::size_t size) {
  copy.resize(copy.size() + size);
  copy_backwards(record, size, copy.data() + copy.size() - size);
}

// A copy has all records, even if the mapped file lacks some, so its header must not say otherwise.
std::string with_header(std::string copy, format::Header header) {
  header.used = copy.size();
  header.flags &= ~format::outgrew_file;
  header.unsaved_calls = 0;
  return std::move(copy.replace(0, sizeof header, format::bytes_of(header)));
}

std::string copy_of_journal(const char* place, bool with_entries) {
  auto journal = live_record<format::Journal>(place);
  const std::uint64_t held = journal.committed - std::min(journal.flushed, journal.committed);
  std::string tail((held + sizeof(LiveWord) - 1) / sizeof(LiveWord) * sizeof(LiveWord), '\0');
  copy_backwards(place + sizeof journal, tail.size(), tail.data());
  tail.resize(held);
  // A flush during our copy may have overwritten the buffer, but then the journal's file has those entries.
  if (const auto later = live_record<format::Journal>(place); later.flushed != journal.flushed) {
    journal.flushed = later.flushed;
    tail.clear();
  }
  if (!with_entries) {
    journal = {.thread = journal.thread, .truncated = 1};
    tail.clear();
  }
  journal.committed = journal.flushed + tail.size();
  journal.capacity = static_cast<std::uint32_t>(tail.size());
  return format::encode(journal, tail);
}

}  // namespace

void store_whole(ClockPair& place, ClockPair value) {
  *reinterpret_cast<volatile ClockWords*>(&place) = ClockWords{value.ticks, value.monotonic_ns};
}

std::string copy_live_records(const char* block, const std::atomic<std::size_t>& used, bool with_journals) {
  const format::Header header = live_header(block);
  std::string copy(sizeof header, '\0');
  // `used` is reread each time, since a journal that was just copied may name a newly added site.
  for (std::size_t at = sizeof header; at < used.load(std::memory_order_acquire);) {
    const auto record = live_record<format::RecordHeader>(block + at);
    if (record.kind == format::Kind::journal) {
      copy += copy_of_journal(block + at, with_journals);
    } else {
      append_live(copy, block + at, record.size);
    }
    at += record.size;
  }
  return with_header(std::move(copy), header);
}

std::string copy_live_times(const char* block, std::size_t used) {
  const format::Header header = live_header(block);
  std::string copy(sizeof header, '\0');
  std::deque<format::Site> sums;
  PairIndex<format::Site> index;
  std::vector<std::uint32_t> new_ids = {0};
  for (std::size_t at = sizeof header; at < used;) {
    const auto record = live_record<format::RecordHeader>(block + at);
    if (record.kind == format::Kind::thread || record.kind == format::Kind::timer ||
        record.kind == format::Kind::metric)
      append_live(copy, block + at, record.size);
    if (record.kind == format::Kind::suspension) {
      auto suspension = live_record<format::Suspension>(block + at);
      suspension.site = new_ids[suspension.site];
      copy += format::encode(suspension);
    }
    if (record.kind == format::Kind::site) {
      const auto site = live_record<format::Site>(block + at);
      const std::uint32_t parent = new_ids[site.parent];
      const bool ended_before_run = site.entered == 0 && site.left <= header.init_end;
      const std::uint64_t where = std::uint64_t{site.thread} << 32 | parent;
      const std::uint64_t what = std::uint64_t{site.timer} << 2 | (ended_before_run ? 3 : 1);
      format::Site* sum = index.find(where, what);
      if (sum == nullptr) {
        const auto id = static_cast<std::uint32_t>(sums.size() + 1);
        sum = &sums.emplace_back(
            format::Site{.id = id, .parent = parent, .thread = site.thread, .timer = site.timer});
        index.insert(where, what, sum);
      }
      new_ids.push_back(sum->id);
      sum->entered = std::max(sum->entered, site.entered);
      sum->left = std::max(sum->left, site.left);
      sum->calls += site.calls;
      sum->total += site.total;
      sum->longest = std::max(sum->longest, site.longest);
    }
    at += record.size;
  }
  for (const format::Site& sum : sums) copy += format::encode(sum);
  return with_header(std::move(copy), header);
}

LiveCosts read_live_costs(const char* block, std::size_t used, Ticks now) {
  LiveCosts costs;
  // Indexed by site id. A site's record always follows its parent's.
  std::vector<bool> is_in_mpi = {false};
  for (std::size_t at = sizeof(format::Header); at < used;) {
    const auto record = live_record<format::RecordHeader>(block + at);
    if (record.kind == format::Kind::site) {
      const auto site = live_record<format::Site>(block + at);
      const bool is_mpi = site.timer < format::kFirstApplicationTimer;
      costs.ticks_by_site.push_back(is_mpi && !is_in_mpi[site.parent] ? total_until(now, site) : 0);
      is_in_mpi.push_back(is_mpi || is_in_mpi[site.parent]);
    } else if (record.kind == format::Kind::suspension) {
      const auto suspension = live_record<format::Suspension>(block + at);
      Ticks& ticks = costs.ticks_by_site[suspension.site];
      ticks -= std::min(ticks, suspension.ticks);
    } else if (record.kind == format::Kind::samples) {
      const auto samples = live_record<format::Samples>(block + at);
      if (samples.frames != 0 && !is_in_mpi[samples.site] &&
          (samples.flags & (format::Samples::in_mpi | format::Samples::idle)) == 0) {
        const auto frame = live_record<format::Frame>(block + at + sizeof samples);
        costs.samples_by_frame[{frame.module, frame.kind, frame.offset}] += samples.count;
      }
    }
    at += record.size;
  }
  return costs;
}

void LiveSites::update(const char* block, std::size_t used) {
  for (format::RecordHeader record{}; reached_ < used; reached_ += record.size) {
    const char* const place = block + reached_;
    record = live_record<format::RecordHeader>(place);
    if (record.kind == format::Kind::thread)
      kernel_ids_.push_back(live_record<format::Thread>(place).kernel_id);
    if (record.kind != format::Kind::site) continue;
    const auto site = live_record<format::Site>(place);
    const bool is_mpi = site.timer < format::kFirstApplicationTimer;
    has_timers_ |= !is_mpi && site.frames != 0;
    is_in_mpi_.resize(site.id + 1);
    is_in_mpi_[site.id] = is_mpi || is_in_mpi_[site.parent];
    if (!is_mpi || is_in_mpi_[site.parent] || site.frames == 0) continue;
    const auto frame = live_record<format::Frame>(place + sizeof site);
    by_frame_.try_emplace({site.thread, frame.module, frame.offset}, site.id);
    if (site.thread == thread_) {
      outermost_.emplace_back(place, 0);
    } else {
      of_others_.push_back(place);
    }
  }
}

LiveSites::MpiTime LiveSites::time_in_mpi(Ticks now) {
  MpiTime time;
  for (auto& [place, ticks] : outermost_) {
    const auto site = live_record<format::Site>(place);
    const Ticks before = std::exchange(ticks, total_until(now, site));
    time.ticks += ticks;
    time.is_in_call |= site.entered != 0;
    time.last_left = std::max(time.last_left, site.left);
    if (ticks > before + time.its_gain)
      std::tie(time.busiest_site, time.its_gain) = std::pair(site.id, ticks - before);
  }
  return time;
}

bool LiveSites::is_in_call() const {
  return std::ranges::any_of(outermost_, [](const auto& site) {
    return live_word(site.first + offsetof(format::Site, entered)) != 0;
  });
}

std::map<std::uint32_t, Ticks> LiveSites::others_time_in_mpi(Ticks now) const {
  std::map<std::uint32_t, Ticks> totals;
  for (const char* const place : of_others_) {
    const auto site = live_record<format::Site>(place);
    totals[kernel_ids_.at(site.thread)] += total_until(now, site);
  }
  return totals;
}

std::uint32_t LiveSites::site_at(std::uint32_t thread, const format::Frame& frame) const {
  const auto found = by_frame_.find({thread, frame.module, frame.offset});
  return found == by_frame_.end() ? 0 : found->second;
}

std::uint64_t calls_in_records(std::string_view records) {
  std::uint64_t calls = 0;
  while (!records.empty()) {
    const auto record = live_record<format::RecordHeader>(records.data());
    if (record.kind == format::Kind::site) calls += live_record<format::Site>(records.data()).calls;
    if (record.kind == format::Kind::polls) calls += live_record<format::Polls>(records.data()).untimed;
    records.remove_prefix(record.size);
  }
  return calls;
}

}  // namespace taushim
