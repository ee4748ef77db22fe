#pragma once

#include "core/base/output.hpp"
#include "tools/analysis/verdict/report.hpp"

namespace taushim {

struct Table;

void write_text_report(Output& out, const Report& report);
/// The ending, the overview and the findings, for the end of a job's output.
void write_brief_report(Output& out, const Report& report);
/// `with_source` adds the lines around each finding, where their file is at hand.
void write_html_report(Output& out, Report& report, bool with_source);
/// Writes every table, unless `only` names one.
void write_json_report(Output& out, Report& report, const Table* only);
void write_text_table(Output& out, Report& report, const Table& table);
void write_csv_table(Output& out, Report& report, const Table& table);

}  // namespace taushim
