#include "core/data/journal_reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <protozero/varint.hpp>
#include <type_traits>
#include <utility>

#include "core/data/rank_file.hpp"

namespace taushim {
namespace {

using journal::Detail;
using journal::Type;

// The flushed part of a journal, a window at a time, and then its tail.
class VarintStream {
 public:
  VarintStream(const Path& path, const JournalTail& tail) : unread_(tail.flushed), tail_(tail.bytes) {
    if (unread_ != 0) file_.emplace(path, O_RDONLY);
  }

  /// Makes sure that the window holds the next entry whole.
  bool has_entry() {
    if (static_cast<std::size_t>(end_ - next_) < journal::kLongestEntry) refill();
    return next_ != end_;
  }

  std::uint64_t read() { return protozero::decode_varint(&next_, end_); }

 private:
  void refill() {
    constexpr std::uint64_t kWindow = 1 << 18;
    std::string window(next_, end_);
    if (const std::size_t wanted = std::min(unread_, kWindow); wanted != 0) {
      const std::size_t kept = window.size();
      window.resize(kept + wanted);
      if (file_->read(window.data() + kept, wanted) != wanted) throw FormatError("it is cut short");
      unread_ -= wanted;
    }
    if (unread_ == 0) window += std::exchange(tail_, {});
    window_ = std::move(window);
    next_ = window_.data();
    end_ = next_ + window_.size();
  }

  std::optional<File> file_;
  std::uint64_t unread_;
  std::string_view tail_;
  std::string window_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

bool belongs_at_exit(const Detail& detail) {
  return detail.type == Type::receive || detail.type == Type::completed || detail.type == Type::cancelled;
}

// A call's details follow it in the journal, so its exit is held back until they are all known.
class Replay {
 public:
  Replay(const RankData& rank, std::uint32_t thread, EventSink& sink)
      : rank_(rank), thread_(thread), sink_(sink), now_(rank.threads.at(thread).start) {}

  void read_entry(VarintStream& in) {
    const std::uint64_t head = in.read();
    const auto type = static_cast<Type>(head & ((1U << journal::kTypeBits) - 1));
    if (type > journal::kLastType) throw FormatError("unknown entry");
    if (type > Type::instant) return read_detail(type, in);

    release_exit();
    const Ticks previous = now_;
    advance(in.read());
    if (type == Type::instant) return;
    if (type != Type::leave) enter(head >> journal::kTypeBits);
    if (type == Type::enter) return;
    if (open_.empty()) throw FormatError("a call ends that never began");
    held_since_ = type == Type::call ? now_ : previous;
    if (type == Type::call) advance(in.read());
    held_ = open_.back();
    open_.pop_back();
  }

  void finish() {
    release_exit();
    const ThreadData& thread = rank_.threads[thread_];
    if (!thread.journal.truncated) {
      // The journal learns of a call only when it ends or has another inside it.
      for (const auto& [id, site] : rank_.sites) {
        const bool is_next = site.thread == thread_ && site.parent == (open_.empty() ? 0 : open_.back());
        if (!is_next || site.open_since < now_) continue;
        now_ = site.open_since;
        enter(id);
      }
      now_ = std::max(now_, thread.end);
    }
    for (; !open_.empty(); open_.pop_back()) sink_.leave(now_, open_.back());
  }

 private:
  void advance(Ticks ticks) {
    if (__builtin_add_overflow(now_, ticks, &now_)) throw FormatError("time overflows");
  }

  void enter(std::uint64_t site) {
    if (site == 0 || site > rank_.sites.size())
      throw FormatError(fmt::format("site {} is not defined", site));
    open_.push_back(static_cast<std::uint32_t>(site));
    sink_.enter(now_, open_.back());
  }

  void read_detail(Type type, VarintStream& in) {
    Detail detail{.type = type};
    journal::for_each_field(detail, [&]<class Field>(Field& field) {
      field = static_cast<Field>(in.read() - (std::is_signed_v<Field> ? 1 : 0));
    });
    if (held_ == 0) {
      sink_.detail(now_, 0, detail);
    } else if (belongs_at_exit(detail)) {
      at_exit_.push_back(detail);
    } else {
      sink_.detail(held_since_, held_, detail);
    }
  }

  void release_exit() {
    if (held_ == 0) return;
    for (const Detail& detail : at_exit_) sink_.detail(now_, held_, detail);
    at_exit_.clear();
    sink_.leave(now_, std::exchange(held_, 0));
  }

  const RankData& rank_;
  std::uint32_t thread_;
  EventSink& sink_;
  Ticks now_;
  std::vector<std::uint32_t> open_;
  std::uint32_t held_ = 0;
  Ticks held_since_ = 0;
  std::vector<Detail> at_exit_;
};

}  // namespace

void replay_journal(const RankData& rank, std::uint32_t thread, const Path& file, EventSink& sink) {
  const auto damaged = [&](const std::exception& error) {
    return FormatError(fmt::format("{}: damaged: {}", file.native(), error.what()));
  };
  try {
    VarintStream in(file, rank.threads.at(thread).journal);
    Replay replay(rank, thread, sink);
    while (in.has_entry()) replay.read_entry(in);
    replay.finish();
  } catch (const FormatError& error) {
    throw damaged(error);
  } catch (const protozero::exception& error) {
    throw damaged(error);
  }
}

}  // namespace taushim
