#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "core/format/rank_data.hpp"
#include "core/runtime/record/block/run_clock.hpp"

namespace taushim {

/// What a rank records about its run as a whole: metadata, metrics, notes, and how much found no room. Any
/// thread may use it.
class Annotations {
 public:
  Annotations(LiveBlock& block, const RunClock& clock) : block_(block), clock_(clock) {}

  /// The first value of a key stays.
  void add_metadata(const Metadata& pairs);
  /// Sets the metric's value for the run so far.
  void set_metric(const Metric& metric, double value) noexcept;
  /// Defines the metric in the block, once. Null if there is no room.
  format::Metric* record_of(const Metric& metric) noexcept;
  /// Adds a sentence for the summary and the reports, unless it is there already.
  void add_note(std::string_view sentence, NoteKind kind = NoteKind::remark) noexcept;
  void count_drop() noexcept;

 private:
  LiveBlock& block_;
  const RunClock& clock_;
  std::mutex notes_mutex_;
  std::set<std::string, std::less<>> notes_;
  std::mutex metrics_mutex_;
  std::map<std::string, format::Metric*, std::less<>> metrics_;
};

}  // namespace taushim
