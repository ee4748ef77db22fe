#include "core/runtime/record/block/journal_writer.hpp"

#include <algorithm>
#include <array>

namespace taushim {
namespace {

constexpr std::size_t kPaddedSize = 8;

// A varint of fixed length, written by one store, so that it can be changed in place.
// NOLINTNEXTLINE(readability-non-const-parameter): it is written through a cast.
void put_padded(char* at, std::uint64_t value) {
  std::array<unsigned char, kPaddedSize> bytes{};
  for (std::size_t i = 0; i < kPaddedSize; ++i)
    bytes[i] = static_cast<unsigned char>((value >> (7 * i) & 0x7f) | (i + 1 < kPaddedSize ? 0x80 : 0));
  struct [[gnu::packed, gnu::may_alias]] Word {
    std::uint64_t bits;
  };
  reinterpret_cast<volatile Word*>(at)->bits = std::bit_cast<std::uint64_t>(bytes);
}

}  // namespace

JournalWriter::JournalWriter(format::Journal& record, JournalStore& store, Ticks start)
    : record_(&record),
      next_(buffer()),
      last_start_(buffer() + record.capacity - journal::kLongestEntry),
      to_offset_(0 - reinterpret_cast<std::uintptr_t>(buffer())),
      now_(start),
      store_(&store) {}

bool JournalWriter::flush() {
  const auto held = static_cast<std::size_t>(next_ - buffer());
  run_.end = nullptr;
  if (record_->truncated != 0 || !store_->store(record_->thread, record_->flushed, {buffer(), held})) {
    record_->truncated = 1;
    return false;
  }
  std::atomic_ref(record_->flushed).store(record_->committed, std::memory_order_seq_cst);
  next_ = buffer();
  to_offset_ += held;
  return true;
}

void JournalWriter::failed_poll(std::uint32_t site, Ticks start, Ticks end, Ticks longest_gap) {
  // The run ends with its duration, the head of its detail, its count and its time inside polls.
  constexpr std::size_t kChangingSize = 3 * kPaddedSize + 1;
  char* at = next_;
  if (run_.end != at || start > now_ + longest_gap) {
    if (!has_room()) return;
    at = put_time(put_head(next_, journal::Type::call, site), start) + kChangingSize;
    put_head(at - 2 * kPaddedSize - 1, journal::Type::polls, 0);
    run_ = {at, now_, 0, 0};
  }
  const Ticks from = std::max(now_, start);
  now_ = std::max(from, end);
  put_padded(at - kChangingSize, now_ - run_.start);
  put_padded(at - kPaddedSize, run_.inside += now_ - from);
  put_padded(at - 2 * kPaddedSize, ++run_.polls);
  commit(at);
}

}  // namespace taushim
