#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/data/journal_format.hpp"
#include "core/data/rank_data.hpp"

namespace taushim {

/// Events of a thread nest properly, and time never runs backwards. What a call starts comes right after its
/// entry, and what it completes right before its exit.
struct JournalEvent {
  enum class Kind : std::uint8_t { enter, detail, leave };
  Kind kind = Kind::enter;
  Ticks time = 0;
  /// Zero for a detail whose call was left out.
  std::uint32_t site = 0;
  journal::Detail detail;
};

/// Reads one thread's journal, which is its file followed by the tail in the rank's data. It holds no
/// descriptor between reads and no reference to the rank. A copy is cheap, and reads on by itself.
class JournalReader {
 public:
  /// Copies `size` bytes of the tail, from `offset` on.
  using TailSource = std::function<void(std::uint64_t offset, char* buffer, std::size_t size)>;

  /// `window` is how many bytes are read at a time.
  JournalReader(const RankData& rank, std::uint32_t thread, Path file, TailSource tail, std::size_t window);

  /// Null at the end; valid until the next call. Calls left open are closed at the last known time.
  const JournalEvent* next();

  /// If the events ended early: a warning that names the file, the offset and the cause.
  [[nodiscard]] const std::string& damage() const { return damage_; }
  /// Whether the cause is wrong bytes, not missing ones.
  [[nodiscard]] bool is_corrupt() const { return is_corrupt_; }

 private:
  struct Facts;

  bool has_entry();
  void refill();
  std::uint64_t read_number();
  void read_entry();
  void read_detail(journal::Type type);
  void advance(Ticks ticks);
  void enter(std::uint64_t site);
  void release_exit();
  void finish();

  std::shared_ptr<const Facts> facts_;
  std::shared_ptr<const std::string> window_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  /// The offset in the journal of `end_`, and the journal's length.
  std::uint64_t fetched_ = 0;
  std::uint64_t length_ = 0;
  std::string shortfall_;
  std::string damage_;
  bool is_corrupt_ = false;
  bool finished_ = false;

  Ticks now_ = 0;
  std::vector<std::uint32_t> open_;
  /// A call's details follow it in the journal, so its exit is held back until they are all known.
  std::uint32_t held_ = 0;
  Ticks held_since_ = 0;
  std::vector<journal::Detail> at_exit_;
  std::vector<JournalEvent> ready_;
  std::size_t taken_ = 0;
};

class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void enter(Ticks time, std::uint32_t site) = 0;
  virtual void detail(Ticks time, std::uint32_t site, const journal::Detail& detail) = 0;
  virtual void leave(Ticks time, std::uint32_t site) = 0;
};

/// Streams all of a `JournalReader`'s events, and returns its `damage`.
std::string replay_journal(const RankData& rank, std::uint32_t thread, const Path& file, EventSink& sink);

}  // namespace taushim
