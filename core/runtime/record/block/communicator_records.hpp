#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "core/runtime/record/block/annotations.hpp"
#include "core/runtime/record/block/journal_files.hpp"

namespace taushim {

/// The records of a rank's communicators. Those of freed ones are used again, so that memory follows the
/// communicators that are alive, however many the job makes.
class CommunicatorRecords {
 public:
  /// `files` is null unless tracing. A journal may name any communicator, so freed ones are then saved there.
  CommunicatorRecords(LiveBlock& block, const RunClock& clock, Annotations& annotations, JournalFiles* files)
      : block_(block), clock_(clock), annotations_(annotations), files_(files) {}

  /// Gives `facts` its id and a record, with the members if tracing. Null if there is no room.
  format::Communicator* add(format::Communicator facts, std::span<const format::RankRun> local,
                            std::span<const format::RankRun> remote);
  void free(format::Communicator& record) noexcept;

 private:
  bool save_freed();

  LiveBlock& block_;
  const RunClock& clock_;
  Annotations& annotations_;
  JournalFiles* files_;
  std::mutex mutex_;
  std::uint32_t count_ = 0;
  /// Freed, and not saved yet.
  std::vector<format::Communicator*> freed_;
  std::size_t freed_bytes_ = 0;
  std::uint64_t saved_bytes_ = 0;
  bool has_lost_some_ = false;
  /// By size.
  std::map<std::uint32_t, std::vector<format::Communicator*>> spare_;
};

}  // namespace taushim
