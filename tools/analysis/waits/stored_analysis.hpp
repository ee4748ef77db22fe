#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/files.hpp"
#include "tools/analysis/waits/trace_analysis.hpp"

namespace taushim {

/// What `taushim-analyze` leaves in a run for `taushim report`.
struct StoredAnalysis {
  /// Of the trace that it was made from; see `TraceStamp`.
  std::uint64_t stamp = 0;
  TraceExtent extent;
  TraceAnalysis analysis;
};
TAUSHIM_FIELDS(StoredAnalysis, stamp, extent, analysis)

/// Tells a trace from any other, and from itself at another time. The stamps of shares add up to the whole's.
struct TraceStamp {
  /// Of what the ranks' data says about their journals. It outlasts a copy of the run, and the journals'
  /// removal.
  std::uint64_t contents = 0;
  /// Of the sizes and dates of the journals' files.
  std::uint64_t files = 0;

  /// An analysis that met damage holds only until the files change, since they may have been mended.
  [[nodiscard]] std::uint64_t value_for(const TraceAnalysis& analysis) const {
    return analysis.warnings.empty() ? contents : contents + files;
  }
};
TAUSHIM_FIELDS(TraceStamp, contents, files)

TraceStamp stamp_of(const trace::Trace& share, const Path& run);

std::string encode_analysis(const StoredAnalysis& stored);

/// The run's stored analysis, if it has one that is whole and is of `trace`. If it has one that is not, then
/// `warning` says so.
std::optional<StoredAnalysis> load_analysis(const Path& run, const trace::Trace& trace, std::string& warning);

}  // namespace taushim
