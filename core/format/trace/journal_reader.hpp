#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/rank_data.hpp"
#include "core/format/trace/journal_format.hpp"
#include "core/format/trace/trace.hpp"

namespace taushim::trace {

/// Reads one thread's journal, which is its file followed by the tail in the rank's data. It holds no
/// descriptor between reads and no reference to the rank.
class JournalReader final : public Cursor {
 public:
  /// Copies `size` bytes of the tail, from `offset` on.
  using TailSource = std::function<void(std::uint64_t offset, char* buffer, std::size_t size)>;

  /// `window` is how many bytes are read at a time.
  JournalReader(const RankData& rank, std::uint32_t thread, std::shared_ptr<const RankIds> ids, Path file,
                TailSource tail, std::size_t window);

  /// Calls left open are closed at the last known time.
  bool next(Event& event) override;
  [[nodiscard]] std::unique_ptr<Cursor> clone() const override {
    return std::make_unique<JournalReader>(*this);
  }
  /// The warning names the file, the offset and the cause.
  [[nodiscard]] std::string damage() const override { return damage_; }
  [[nodiscard]] bool is_corrupt() const override { return is_corrupt_; }

 private:
  struct Facts;

  bool has_entry();
  void refill();
  std::uint64_t read_number();
  void read_entry();
  void read_detail(journal::Type type);
  void advance(Ticks ticks);
  void enter(std::uint64_t site);
  Event& emit(Kind kind, Ticks time, std::uint32_t site);
  void emit(const journal::Detail& detail, Ticks time, std::uint32_t site);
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
  std::vector<Event> ready_;
  std::size_t taken_ = 0;
};

}  // namespace taushim::trace
