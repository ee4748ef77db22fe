#pragma once

#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "core/format/folder/node_file.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/record/block/live_copy.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// The flat block that holds a rank's measurements. It starts as plain memory, since calls come before the
/// rank is known, and `map_to` then puts a file under it. Records never move.
class LiveBlock {
 public:
  explicit LiveBlock(std::size_t capacity);
  LiveBlock(const LiveBlock&) = delete;
  LiveBlock& operator=(const LiveBlock&) = delete;
  ~LiveBlock();

  /// Less where the address space is limited, since reserving counts against that limit.
  static std::size_t default_capacity();

  format::Header& header() { return *reinterpret_cast<format::Header*>(base_); }

  /// Copies an encoded record in and publishes it; `spare` more bytes of it stay zero. Null if the block is
  /// full.
  void* append(std::string_view record, std::size_t spare = 0);
  /// Appends a record that has no texts.
  template <class Record>
  Record* add(Record record, std::size_t spare = 0) noexcept {
    record.header.kind = Record::kKind;
    return static_cast<Record*>(append(format::bytes_of(record), spare));
  }

  /// From now on every store reaches `slot`. Throws, and stays in memory, if that fails.
  void map_to(const NodeSlot& slot);

  /// All records, including any that the file had no room for. Any thread may call this; it takes no lock.
  [[nodiscard]] std::string copy() const;
  /// As `copy_live_times` gives them.
  [[nodiscard]] std::string copy_times() const;
  [[nodiscard]] LiveCosts costs(Ticks now) const { return read_live_costs(base_, used_, now); }

  void update(LiveSites& sites) const { sites.update(base_, used_); }
  /// Makes later copies say that the trace is lost, because the files that held its beginning are.
  void disown_journals() { has_journals_ = false; }

  /// Whether some records are in memory alone, because the mapped file could not grow.
  [[nodiscard]] bool has_outgrown_file() const { return filed_ != 0; }
  /// Tells the mapped file how many calls those records hold by now.
  void count_unsaved_calls();

 private:
  bool grow_to(std::size_t size);
  void map_part(const NodeSlot& slot, std::size_t from, std::size_t to);

  const pid_t process_ = getpid();
  std::mutex mutex_;
  char* base_;
  std::size_t capacity_;
  std::size_t accessible_ = 0;
  std::atomic<std::size_t> used_ = sizeof(format::Header);
  /// Where the file's records end, once it cannot grow.
  std::atomic<std::size_t> filed_ = 0;
  std::atomic<bool> has_journals_ = true;
  /// Nothing unless the file can take more. It is opened anew each time: applications close descriptors.
  std::optional<NodeSlot> slot_;
};

/// Whether to map live data in `folder`. If `mode` leaves that open, we do so only where a store to a mapped
/// file can neither stall on a server nor fail for lack of space.
bool should_map_in(const Path& folder, LiveMode mode);

}  // namespace taushim
