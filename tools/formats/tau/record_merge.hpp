#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/format/tau/trace_record.hpp"

namespace taushim::trace {

/// TAU's records, with the ids of a table that all sources share.
class RecordSource {
 public:
  virtual ~RecordSource() = default;
  /// Empty at the end; valid until the next call.
  virtual std::span<const tau::TraceRecord> read() = 0;
};

using RecordSources = std::vector<std::unique_ptr<RecordSource>>;

/// The records of all sources by time; of equal times, the earlier source's come first, as in `tau_merge`.
class RecordMerge {
 public:
  explicit RecordMerge(const RecordSources& sources);

  /// False at the end.
  bool next(tau::TraceRecord& record);

 private:
  /// A source's next time, then its index: one comparison orders two sources.
  __extension__ using Key = unsigned __int128;
  static constexpr Key kSpent = ~Key{0};

  Key key_of(std::size_t source);

  const RecordSources& sources_;
  std::vector<std::span<const tau::TraceRecord>> unread_;
  /// A tournament: each inner node keeps the loser of its match, and node zero the winner of all.
  std::vector<Key> tree_;
};

}  // namespace taushim::trace
