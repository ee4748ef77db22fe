#include "tools/analysis/trace/event_store.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <protozero/varint.hpp>
#include <utility>

#include "core/format/trace/trace.hpp"

namespace taushim::trace {
namespace {

// An event is stored as its kind, a mask of its non-zero fields, and those fields as varints.
constexpr std::size_t kStoredFields = 14;
using StoredFields = std::array<std::uint64_t, kStoredFields>;

StoredFields fields_of(const Event& event, Nanoseconds previous) {
  return {event.at.time - previous,
          event.at.site,
          static_cast<std::uint32_t>(event.peer) + 1U,
          static_cast<std::uint32_t>(event.tag),
          event.communicator,
          event.sent,
          event.received,
          event.request,
          event.origin.site,
          event.tau_size_plus_one,
          event.counter,
          event.count,
          event.busy,
          __builtin_bswap64(std::bit_cast<std::uint64_t>(event.value))};
}

Event event_of(Kind kind, const StoredFields& fields, Nanoseconds previous) {
  const auto narrow = [&](std::size_t index) { return static_cast<std::uint32_t>(fields[index]); };
  return {.kind = kind,
          .at = {.site = narrow(1), .time = previous + fields[0]},
          .peer = static_cast<std::int32_t>(narrow(2) - 1),
          .tag = static_cast<std::int32_t>(narrow(3)),
          .communicator = narrow(4),
          .counter = narrow(10),
          .sent = fields[5],
          .received = fields[6],
          .request = fields[7],
          .tau_size_plus_one = fields[9],
          .count = fields[11],
          .busy = fields[12],
          .value = std::bit_cast<double>(__builtin_bswap64(fields[13])),
          .origin = {.site = narrow(8)}};
}

class StoreCursor final : public Cursor {
 public:
  StoreCursor(std::shared_ptr<Spool> spool, std::vector<EventStore::Chunk> chunks)
      : spool_(std::move(spool)),
        chunks_(std::make_shared<std::vector<EventStore::Chunk>>(std::move(chunks))) {}

  bool next(Event& event) override {
    if (next_ == end_ && !load_chunk()) return false;
    const auto kind = static_cast<Kind>(*next_++);
    StoredFields fields{};
    for (std::uint64_t mask = protozero::decode_varint(&next_, end_); mask != 0; mask &= mask - 1)
      fields[static_cast<std::size_t>(std::countr_zero(mask))] = protozero::decode_varint(&next_, end_);
    event = event_of(kind, fields, time_);
    time_ = event.at.time;
    return true;
  }

  [[nodiscard]] std::unique_ptr<Cursor> clone() const override {
    return std::make_unique<StoreCursor>(*this);
  }

 private:
  bool load_chunk() {
    if (loaded_ == chunks_->size()) return false;
    const EventStore::Chunk chunk = (*chunks_)[loaded_++];
    bytes_ = std::make_shared<std::string>(chunk.size, '\0');
    spool_->read(chunk.offset, bytes_->data(), chunk.size);
    next_ = bytes_->data();
    end_ = next_ + chunk.size;
    return true;
  }

  std::shared_ptr<Spool> spool_;
  std::shared_ptr<const std::vector<EventStore::Chunk>> chunks_;
  std::size_t loaded_ = 0;
  std::shared_ptr<std::string> bytes_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  Nanoseconds time_ = 0;
};

}  // namespace

void EventStore::append(std::size_t stream, const Event& event) {
  if (stream >= streams_.size()) streams_.resize(stream + 1);
  Stream& into = streams_[stream];
  const StoredFields fields = fields_of(event, std::exchange(into.time, event.at.time));
  std::uint64_t mask = 0;
  for (std::size_t i = 0; i < kStoredFields; ++i) mask |= fields[i] != 0 ? 1U << i : 0;

  std::array<char, 1 + (1 + kStoredFields) * protozero::max_varint_length> bytes;  // NOLINT(*-member-init)
  char* end = bytes.data();
  *end++ = static_cast<char>(event.kind);
  end += protozero::add_varint_to_buffer(end, mask);
  for (; mask != 0; mask &= mask - 1)
    end += protozero::add_varint_to_buffer(end, fields[static_cast<std::size_t>(std::countr_zero(mask))]);
  into.buffer.append(bytes.data(), end);
  // Small chunks, since each stream's reader holds one, and more streams may follow.
  constexpr std::size_t kLargestChunk = 16000;
  if (into.buffer.size() >= std::min(kLargestChunk, buffer_share(streams_.size()))) flush(stream);
}

void EventStore::flush(std::size_t stream) {
  if (stream >= streams_.size()) streams_.resize(stream + 1);
  std::string bytes;
  bytes.swap(streams_[stream].buffer);
  if (!bytes.empty()) streams_[stream].chunks.push_back({spool_->append(bytes), bytes.size()});
}

std::unique_ptr<Cursor> EventStore::open(std::size_t stream) {
  flush(stream);
  return std::make_unique<StoreCursor>(spool_, std::move(streams_[stream].chunks));
}

}  // namespace taushim::trace
