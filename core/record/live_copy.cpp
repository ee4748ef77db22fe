#include "core/record/live_copy.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "core/data/record_bytes.hpp"

namespace taushim {
namespace {

using ClockWords [[gnu::vector_size(16), gnu::may_alias]] = std::uint64_t;
using LiveWord [[gnu::may_alias]] = std::uint64_t;
static_assert(offsetof(format::Header, last_clock) % sizeof(ClockWords) == 0);

// The hot path stores plainly, so these loads race with it by design. Aligned words are never torn.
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

std::string copy_of_journal(const char* place, bool with_entries) {
  auto journal = live_record<format::Journal>(place);
  const std::uint64_t held = journal.committed - std::min(journal.flushed, journal.committed);
  std::string tail((held + sizeof(LiveWord) - 1) / sizeof(LiveWord) * sizeof(LiveWord), '\0');
  copy_backwards(place + sizeof journal, tail.size(), tail.data());
  tail.resize(held);
  // After a flush the buffer is written anew, but then the journal's file has all that it held.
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
  auto header = live_record<format::Header>(block);
  header.last_clock = live_clock(block + offsetof(format::Header, last_clock));
  std::string copy(sizeof header, '\0');
  // The length is read anew each time, since a journal that was just copied may name a site that was just
  // added.
  for (std::size_t at = sizeof header; at < used.load(std::memory_order_acquire);) {
    const auto record = live_record<format::RecordHeader>(block + at);
    if (record.kind == format::Kind::journal) {
      copy += copy_of_journal(block + at, with_journals);
    } else {
      copy.resize(copy.size() + record.size);
      copy_backwards(block + at, record.size, copy.data() + copy.size() - record.size);
    }
    at += record.size;
  }
  header.used = copy.size();
  header.flags &= ~format::outgrew_file;
  header.unsaved_calls = 0;
  return std::move(copy.replace(0, sizeof header, format::bytes_of(header)));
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
