#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/files.hpp"
#include "tools/analysis/waits/trace_analysis.hpp"

namespace taushim {

/// What `taushim-analyze` leaves in a run for `taushim report`.
struct StoredAnalysis {
  /// The fingerprint of the trace that was analysed; see `TraceStamp`.
  std::uint64_t stamp = 0;
  TraceExtent extent;
  TraceAnalysis analysis;
};
TAUSHIM_FIELDS(StoredAnalysis, stamp, extent, analysis)

/// A trace's fingerprint, which shows whether a stored analysis is still valid. The stamps of the processes'
/// shares add up to that of the whole trace.
struct TraceStamp {
  /// A hash of what the ranks' data says about their journals. It stays the same if the run is copied or the
  /// journals are removed.
  std::uint64_t contents = 0;
  /// A hash of the sizes and dates of the journals' files.
  std::uint64_t files = 0;

  /// An analysis that met damage holds only until the files change, since they may have been mended.
  [[nodiscard]] std::uint64_t value_for(const TraceAnalysis& analysis) const {
    return analysis.warnings.empty() ? contents : contents + files;
  }
};
TAUSHIM_FIELDS(TraceStamp, contents, files)

TraceStamp stamp_of(const trace::Trace& share, const Path& run);

std::string encode_analysis(const StoredAnalysis& stored);

/// The run's stored analysis, if there is one. If it is damaged or does not match `trace`, this returns
/// nothing and `warning` says why.
std::optional<StoredAnalysis> load_analysis(const Path& run, const trace::Trace& trace, std::string& warning);

}  // namespace taushim
