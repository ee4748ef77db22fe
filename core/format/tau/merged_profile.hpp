#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <string>

#include "core/base/fields.hpp"
#include "core/base/output.hpp"
#include "core/format/tau/profile_xml.hpp"

namespace taushim::tau {

/// One column of one row, over the threads that have the row.
struct ColumnStatistics {
  double sum = 0;
  double sum_of_squares = 0;
  double least = std::numeric_limits<double>::max();
  double most = std::numeric_limits<double>::lowest();
};

struct RowStatistics {
  std::string group;
  std::uint64_t threads = 0;
  /// A timer uses the first four.
  std::array<ColumnStatistics, 5> columns;
};
TAUSHIM_FIELDS(RowStatistics, group, threads, columns)

/// What `tauprofile.xml` needs to know of the whole job: its rows, and the statistics that ParaProf
/// does not work out for itself.
struct JobRows {
  std::uint64_t threads = 0;
  std::map<std::string, RowStatistics> timers;
  std::map<std::string, RowStatistics> events;

  void add(const Profile& thread);
  void merge(const JobRows& other);
};
TAUSHIM_FIELDS(JobRows, threads, timers, events)

/// Writes the three parts of `tauprofile.xml`: definitions, then each thread, then statistics.
class MergedProfile {
 public:
  explicit MergedProfile(const JobRows& rows);

  void write_definitions(Output& out) const;
  void write_thread(Output& out, int node, std::uint32_t thread, const Profile& profile,
                    const Metadata& metadata, std::uint64_t end_microseconds) const;
  /// Adds to the metadata of a thread that is already written.
  static void write_more_metadata(Output& out, int node, std::uint32_t thread, const Metadata& metadata);
  void write_statistics(Output& out) const;

 private:
  const JobRows& rows_;
  RowIds ids_;
  std::string definitions_;
};

}  // namespace taushim::tau
