#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/tau/event_table.hpp"
#include "tools/formats/tau/record_merge.hpp"

namespace taushim::trace {

/// TAU's trace files, in any mix of layouts, opened for one reading. No descriptor stays open.
class TauTraces {
 public:
  /// `tables` is empty, to find each trace's beside it; or holds one for all; or one for each. Throws an
  /// error that names the file if one is foreign or has no table, or if all are empty.
  explicit TauTraces(const std::vector<Path>& traces, const std::vector<Path>& tables = {});
  TauTraces(const TauTraces&) = delete;
  TauTraces& operator=(const TauTraces&) = delete;

  /// One for each of `paths`. A record with an undefined id comes as `tau::kUnknownEvent`.
  RecordSources sources;
  std::vector<Path> paths;
  tau::EventTable table;
  std::uint64_t records = 0;

  /// These grow as the sources are read. Faults are undefined ids and time that runs backwards.
  std::vector<std::string> warnings;
  std::vector<std::string> faults;
  /// Whether to end a trace that was cut short with the two records without which TAU's tools wait forever.
  bool adds_missing_ends = false;
};

/// The `tautrace.N.C.T.trc` files of a folder, by their numbers.
std::vector<Path> traces_in(const Path& folder);

}  // namespace taushim::trace
