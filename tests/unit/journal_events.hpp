#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "core/format/trace/journal_reader.hpp"

namespace taushim {

/// All that a thread's journal holds, with ticks for times and the rank's own ids for sites.
struct JournalEvents {
  JournalEvents(const RankData& rank, std::uint32_t thread, const Path& file) {
    trace::RankIds ids{.world_size = INT32_MAX, .sites = std::vector<std::uint32_t>(rank.sites.size() + 1)};
    std::iota(ids.sites.begin(), ids.sites.end(), 0);
    const std::string& tail = rank.threads.at(thread).journal.bytes;
    trace::JournalReader reader(
        rank, thread, std::make_shared<trace::RankIds>(ids), file,
        [&](std::uint64_t offset, char* buffer, std::size_t size) { tail.copy(buffer, size, offset); }, 4096);
    for (trace::Event event; reader.next(event);) {
      all.push_back(event);
      if (event.kind == trace::Kind::enter || event.kind == trace::Kind::leave) {
        times.push_back(event.at.time);
      } else {
        details.push_back(event);
      }
    }
    damage = reader.damage();
  }

  std::vector<trace::Event> all;
  /// The times of the entries and exits. `details` has the other events.
  std::vector<Ticks> times;
  std::vector<trace::Event> details;
  std::string damage;
};

}  // namespace taushim
