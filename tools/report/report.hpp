#pragma once

#include <string>

#include "core/base/output.hpp"
#include "tools/report/findings/findings.hpp"
#include "tools/report/survey.hpp"
#include "tools/report/waits/wait_states.hpp"
#include "tools/run.hpp"

namespace taushim {

struct Table;

/// One of our runs or the newest in a folder, as for `Run`; or TAU's profiles, by their folder or a file.
Run open_results(const Path& path);

/// All that is known about a run before any of it is written.
struct Report {
  /// `most_rows` is for each list of the text report.
  Report(Run results, std::size_t most_rows);

  /// Fills in `waits` and `diagnosis`, which reads the whole trace if there is one.
  void analyze();

  Run run;
  std::size_t top;
  Survey survey;
  WaitStates waits;
  Diagnosis diagnosis;
};

void write_text_report(Output& out, const Report& report);
void write_html_report(Output& out, const Report& report);
/// With every table, unless `only` is given.
void write_json_report(Output& out, Report& report, const Table* only);
void write_text_table(Output& out, Report& report, const Table& table);
void write_csv_table(Output& out, Report& report, const Table& table);

}  // namespace taushim
