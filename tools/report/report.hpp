#pragma once

#include <string>
#include <vector>

#include "core/base/output.hpp"
#include "core/summary/job_summary.hpp"
#include "tools/report/metadata_view.hpp"
#include "tools/report/tables.hpp"
#include "tools/run.hpp"

namespace taushim {

/// What one pass over a run's ranks tells. Making it first means that a damaged file is refused before any
/// of the report is written.
struct Survey {
  JobSummary summary;
  MetadataView metadata;
  std::vector<int> missing_ranks;
  std::vector<int> unfinished_ranks;

  explicit Survey(Run& run);

  /// Why the numbers may not be the whole story, a sentence each.
  [[nodiscard]] std::vector<std::string> notes() const;
};

/// `top` is the most rows in a list.
void write_text_report(Output& out, Run& run, const Survey& survey, std::size_t top);
void write_text_table(Output& out, Run& run, const Table& table);
void write_csv_table(Output& out, Run& run, const Table& table);
/// With every table, unless `only` is given.
void write_json_report(Output& out, Run& run, const Survey& survey, const Table* only);

}  // namespace taushim
