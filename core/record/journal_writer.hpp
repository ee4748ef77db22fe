#pragma once

#include <atomic>
#include <cstdint>
#include <protozero/varint.hpp>
#include <string_view>
#include <type_traits>

#include "core/data/format.hpp"
#include "core/data/journal_format.hpp"

namespace taushim {

/// Takes a journal's full buffer.
class JournalStore {
 public:
  virtual ~JournalStore() = default;
  /// False if the bytes were not stored, which ends the journal.
  virtual bool store(std::uint32_t thread, std::uint64_t offset, std::string_view bytes) noexcept = 0;
};

/// Appends to one thread's journal, whose tail lies in the live block.
class JournalWriter {
 public:
  /// `record` is followed by its buffer; `start` is the thread's start.
  JournalWriter(format::Journal& record, JournalStore& store, Ticks start)
      : record_(record),
        store_(store),
        buffer_(reinterpret_cast<char*>(&record + 1)),
        next_(buffer_),
        now_(start) {}

  void call(std::uint32_t site, Ticks start, Ticks end) {
    append(journal::Type::call, site, [&] {
      put_time(start);
      put_time(end);
    });
  }

  void enter(std::uint32_t site, Ticks start) {
    append(journal::Type::enter, site, [&] { put_time(start); });
  }

  void leave(Ticks end) {
    append(journal::Type::leave, 0, [&] { put_time(end); });
  }

  void detail(const journal::Detail& detail) {
    append(detail.type, 0, [&] {
      journal::for_each_field(detail, [&]<class Field>(Field field) {
        put(static_cast<std::uint64_t>(field) + (std::is_signed_v<Field> ? 1 : 0));
      });
    });
  }

  /// A detail of a call that is not itself recorded.
  void loose_detail(Ticks time, const journal::Detail& loose) {
    append(journal::Type::instant, 0, [&] { put_time(time); });
    detail(loose);
  }

 private:
  template <class Fields>
  void append(journal::Type type, std::uint32_t site, Fields put_fields) {
    if (next_ + journal::kLongestEntry > buffer_ + record_.capacity && !flush()) return;
    put(std::uint64_t{site} << journal::kTypeBits | static_cast<std::uint64_t>(type));
    put_fields();
    // Published last, so a rank killed here leaves whole entries only.
    std::atomic_ref(record_.committed).store(record_.flushed + held(), std::memory_order_release);
  }

  bool flush() {
    if (record_.truncated != 0 || !store_.store(record_.thread, record_.flushed, {buffer_, held()})) {
      record_.truncated = 1;
      return false;
    }
    std::atomic_ref(record_.flushed).store(record_.committed, std::memory_order_seq_cst);
    next_ = buffer_;
    return true;
  }

  [[nodiscard]] std::size_t held() const { return static_cast<std::size_t>(next_ - buffer_); }

  void put(std::uint64_t value) { next_ += protozero::add_varint_to_buffer(next_, value); }

  void put_time(Ticks time) {
    const Ticks step = time > now_ ? time - now_ : 0;
    now_ += step;
    put(step);
  }

  format::Journal& record_;
  JournalStore& store_;
  char* buffer_;
  char* next_;
  Ticks now_;
};

}  // namespace taushim
