#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "core/format/records.hpp"
#include "core/format/trace/journal_format.hpp"

namespace taushim {

/// Takes a journal's full buffer.
class JournalStore {
 public:
  virtual ~JournalStore() = default;
  /// False if the bytes were not stored, which ends the journal.
  virtual bool store(std::uint32_t thread, std::uint64_t offset, std::string_view bytes) noexcept = 0;
};

/// Appends to one thread's journal, whose tail lies in the live block. Each step is published last, so a rank
/// that is killed leaves whole entries only.
class JournalWriter {
 public:
  /// One that is not open.
  JournalWriter() = default;
  /// `record` is followed by its buffer; `start` is the thread's start.
  JournalWriter(format::Journal& record, JournalStore& store, Ticks start);

  [[nodiscard]] bool is_open() const { return record_ != nullptr; }

  [[gnu::always_inline]] void call(std::uint32_t site, Ticks start, Ticks end) {
    if (has_room()) commit(put_time(put_time(put_head(next_, journal::Type::call, site), start), end));
  }

  void enter(std::uint32_t site, Ticks start) {
    if (has_room()) commit(put_time(put_head(next_, journal::Type::enter, site), start));
  }

  void leave(Ticks end) {
    if (has_room()) commit(put_time(put_head(next_, journal::Type::leave, 0), end));
  }

  /// The time of the details that follow, which belong to no recorded call.
  void instant(Ticks time) {
    if (has_room()) commit(put_time(put_head(next_, journal::Type::instant, 0), time));
  }

  /// Inlined, so that where the type is a constant only its own fields cost anything.
  [[gnu::always_inline]] void detail(const journal::Detail& detail) {
    if (!has_room()) return;
    char* at = put_head(next_, detail.type, 0);
    journal::for_each_field(
        detail, [&]<class Field>(Field field) __attribute__((always_inline)) {
          at = put(at, static_cast<std::uint64_t>(field) + (std::is_signed_v<Field> ? 1 : 0));
        });
    commit(at);
  }

  /// Joins the run of failed polls that the journal ends with, if that ended less than `longest_gap` ago.
  void failed_poll(std::uint32_t site, Ticks start, Ticks end, Ticks longest_gap);

 private:
  // The pointer is passed along, not kept in a member: a store through it could change any member.
  [[gnu::always_inline]] static char* put(char* at, std::uint64_t value) {
    while (value >= 0x80) [[unlikely]] {
        *at++ = static_cast<char>(value | 0x80);
        value >>= 7;
      }
    *at = static_cast<char>(value);
    return at + 1;
  }

  [[gnu::always_inline]] static char* put_head(char* at, journal::Type type, std::uint32_t site) {
    return put(at, std::uint64_t{site} << journal::kTypeBits | static_cast<std::uint64_t>(type));
  }

  [[gnu::always_inline]] char* put_time(char* at, Ticks time) {
    const Ticks step = time > now_ ? time - now_ : 0;
    now_ += step;
    // Most steps take one byte or two, and a branch between those would often be mispredicted.
    if (step >= 1U << 14) return put(at, step);
    const unsigned is_long = step >= 0x80 ? 1 : 0;
    at[0] = static_cast<char>((step & 0x7f) | is_long << 7);
    at[1] = static_cast<char>(step >> 7);
    return at + 1 + is_long;
  }

  [[gnu::always_inline]] bool has_room() { return next_ <= last_start_ || flush(); }

  [[gnu::always_inline]] void commit(char* end) {
    next_ = end;
    std::atomic_ref(record_->committed)
        .store(reinterpret_cast<std::uintptr_t>(end) + to_offset_, std::memory_order_release);
  }

  [[nodiscard]] char* buffer() const { return reinterpret_cast<char*>(record_ + 1); }
  bool flush();

  format::Journal* record_ = nullptr;
  char* next_ = nullptr;
  /// Where the last entry that surely fits begins.
  char* last_start_ = nullptr;
  /// What turns an address in the buffer into an offset in the journal.
  std::uint64_t to_offset_ = 0;
  Ticks now_ = 0;
  JournalStore* store_ = nullptr;

  struct PollRun {
    /// Where its entries end. The run is open while `next_` stands there.
    const char* end = nullptr;
    Ticks start = 0;
    std::uint64_t polls = 0;
    Ticks inside = 0;
  } run_;
};

}  // namespace taushim
