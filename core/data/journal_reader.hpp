#pragma once

#include <cstdint>

#include "core/base/files.hpp"
#include "core/data/journal_format.hpp"
#include "core/data/rank_data.hpp"

namespace taushim {

/// The event model that exporters share. Events of a thread nest properly, and time never runs backwards.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void enter(Ticks time, std::uint32_t site) = 0;
  /// What a call starts comes right after its entry, and what it completes right before its exit.
  /// `site` is zero if the call itself was left out.
  virtual void detail(Ticks time, std::uint32_t site, const journal::Detail& detail) = 0;
  virtual void leave(Ticks time, std::uint32_t site) = 0;
};

/// Streams one thread's journal, which is `file` followed by the tail in `rank`. Calls left open are closed
/// at the thread's last known time. Throws FormatError.
void replay_journal(const RankData& rank, std::uint32_t thread, const Path& file, EventSink& sink);

}  // namespace taushim
