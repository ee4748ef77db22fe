#include "core/format/trace/journal_reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <protozero/varint.hpp>
#include <system_error>
#include <type_traits>
#include <utility>

#include "core/format/rank_file.hpp"

namespace taushim::trace {

struct JournalReader::Facts {
  struct OpenCall {
    std::uint32_t site;
    std::uint32_t parent;
    Ticks since;
  };

  std::shared_ptr<const RankIds> ids;
  Path file;
  std::uint64_t flushed;
  TailSource tail;
  std::size_t window;
  bool truncated;
  Ticks end;
  /// Calls that never returned. The journal has a call only once it ends or has another inside it.
  std::vector<OpenCall> open_calls;
};

JournalReader::JournalReader(const RankData& rank, std::uint32_t thread, std::shared_ptr<const RankIds> ids,
                             Path file, TailSource tail, std::size_t window) {
  const ThreadData& data = rank.threads.at(thread);
  Facts facts{.ids = std::move(ids),
              .file = std::move(file),
              .flushed = std::min<std::uint64_t>(data.journal.flushed, INT64_MAX),
              .tail = std::move(tail),
              .window = std::max(window, journal::kLongestEntry),
              .truncated = data.journal.truncated,
              .end = data.end};
  for (const auto& [id, site] : rank.sites) {
    if (site.thread == thread && site.open_since != 0)
      facts.open_calls.push_back({id, site.parent, site.open_since});
  }
  length_ = facts.flushed + data.journal.bytes.size();
  now_ = data.start;
  facts_ = std::make_shared<const Facts>(std::move(facts));
}

bool JournalReader::next(Event& event) {
  if (taken_ == ready_.size()) {
    ready_.clear();
    taken_ = 0;
  }
  while (ready_.empty()) {
    if (finished_) return false;
    const std::uint64_t offset = fetched_ - static_cast<std::uint64_t>(end_ - next_);
    std::string cause;
    try {
      if (has_entry()) {
        read_entry();
        continue;
      }
      cause = shortfall_;
    } catch (const FormatError& error) {
      cause = error.what();
    } catch (const protozero::exception&) {
      cause = shortfall_.empty() ? "an entry is malformed" : shortfall_;
    }
    if (!cause.empty()) {
      is_corrupt_ = cause != shortfall_;
      damage_ = fmt::format("{}: damaged at byte {}: {}; using the events before it", facts_->file.native(),
                            offset, cause);
    }
    finish();
  }
  event = ready_[taken_++];
  return true;
}

// Makes sure that the window holds the next entry whole.
bool JournalReader::has_entry() {
  while (static_cast<std::size_t>(end_ - next_) < journal::kLongestEntry && fetched_ < length_) refill();
  return next_ != end_;
}

void JournalReader::refill() {
  const bool from_file = fetched_ < facts_->flushed;
  const std::size_t wanted =
      std::min<std::uint64_t>((from_file ? facts_->flushed : length_) - fetched_, facts_->window);
  const auto kept = static_cast<std::size_t>(end_ - next_);
  std::string window(kept + wanted, '\0');
  std::copy(next_, end_, window.begin());
  std::size_t got = 0;
  if (from_file) {
    try {
      File file(facts_->file, O_RDONLY);
      file.seek(fetched_);
      got = file.read(window.data() + kept, wanted);
      if (got < wanted) shortfall_ = "it is cut short";
    } catch (const std::system_error& error) {
      shortfall_ = error.code() == std::errc::not_supported ? "not a regular file, but a pipe or a device"
                                                            : error.code().message();
    }
  } else {
    facts_->tail(fetched_ - facts_->flushed, window.data() + kept, got = wanted);
  }
  fetched_ += got;
  if (got < wanted) length_ = fetched_;
  window_ = std::make_shared<const std::string>(std::move(window));
  next_ = window_->data();
  end_ = next_ + kept + got;
}

std::uint64_t JournalReader::read_number() { return protozero::decode_varint(&next_, end_); }

void JournalReader::read_entry() {
  using journal::Type;
  const std::uint64_t head = read_number();
  const auto type = static_cast<Type>(head & ((1U << journal::kTypeBits) - 1));
  if (type > journal::kLastType) throw FormatError("unknown entry");
  if (type > Type::instant) return read_detail(type);

  const Ticks gap = read_number();
  const Ticks duration = type == Type::call ? read_number() : 0;
  release_exit();
  const Ticks previous = now_;
  advance(gap);
  if (type == Type::instant) return;
  if (type != Type::leave) enter(head >> journal::kTypeBits);
  if (type == Type::enter) return;
  if (open_.empty()) throw FormatError("a call ends that never began");
  held_since_ = type == Type::call ? now_ : previous;
  advance(duration);
  held_ = open_.back();
  open_.pop_back();
}

void JournalReader::read_detail(journal::Type type) {
  using journal::Type;
  journal::Detail detail{.type = type};
  journal::for_each_field(detail, [&]<class Field>(Field& field) {
    field = static_cast<Field>(read_number() - (std::is_signed_v<Field> ? 1 : 0));
  });
  if (held_ != 0 && (type == Type::receive || type == Type::completed || type == Type::cancelled)) {
    at_exit_.push_back(detail);
  } else {
    emit(detail, held_ == 0 ? now_ : held_since_, held_);
  }
}

void JournalReader::advance(Ticks ticks) {
  if (ticks > UINT64_MAX - now_) throw FormatError("time overflows");
  now_ += ticks;
}

void JournalReader::enter(std::uint64_t site) {
  if (site == 0 || site >= facts_->ids->sites.size())
    throw FormatError(fmt::format("site {} is not defined", site));
  open_.push_back(static_cast<std::uint32_t>(site));
  emit(Kind::enter, now_, open_.back());
}

Event& JournalReader::emit(Kind kind, Ticks time, std::uint32_t site) {
  const RankIds& ids = *facts_->ids;
  Event& event = ready_.emplace_back();
  event.kind = kind;
  event.at.site = ids.sites[site];
  event.at.time = ids.time.epoch_ns(time);
  return event;
}

void JournalReader::emit(const journal::Detail& detail, Ticks time, std::uint32_t site) {
  using journal::Type;
  // In the order of `Type`, from `send`.
  constexpr std::array kKinds = {
      Kind::send,      Kind::receive,   Kind::receive_posted, Kind::collective_begin, Kind::transfer,
      Kind::completed, Kind::cancelled, Kind::polls,          Kind::counter};
  const RankIds& ids = *facts_->ids;
  const auto counter = detail.type == Type::event ? ids.counters.find(detail.event) : ids.counters.end();
  if (detail.type == Type::event && counter == ids.counters.end()) return;
  Event& event = emit(kKinds.at(static_cast<std::size_t>(detail.type) - static_cast<std::size_t>(Type::send)),
                      time, site);
  event.peer = detail.peer >= 0 && detail.peer < ids.world_size ? detail.peer : kNoRank;
  event.tag = detail.tag;
  event.request = detail.request;
  event.sent = detail.sent;
  event.received = detail.received;
  event.tau_size_plus_one = detail.tau_size_plus_one;
  if (const auto known = ids.communicators.find(detail.communicator); known != ids.communicators.end())
    event.communicator = known->second;
  if (detail.type == Type::polls) {
    event.count = detail.polls;
    event.busy = static_cast<Nanoseconds>(std::min(ids.time.seconds(detail.ticks_in_polls) * 1e9, 0x1p62));
  } else if (detail.type == Type::event) {
    event.counter = counter->second;
    event.value = std::bit_cast<double>(detail.value_bits);
  }
}

void JournalReader::release_exit() {
  if (held_ == 0) return;
  for (const journal::Detail& detail : at_exit_) emit(detail, now_, held_);
  at_exit_.clear();
  emit(Kind::leave, now_, std::exchange(held_, 0));
}

void JournalReader::finish() {
  finished_ = true;
  release_exit();
  if (!facts_->truncated && damage_.empty()) {
    for (const Facts::OpenCall& call : facts_->open_calls) {
      if (call.parent != (open_.empty() ? 0 : open_.back()) || call.since < now_) continue;
      now_ = call.since;
      enter(call.site);
    }
    now_ = std::max(now_, facts_->end);
  }
  for (; !open_.empty(); open_.pop_back()) emit(Kind::leave, now_, open_.back());
}

}  // namespace taushim::trace
