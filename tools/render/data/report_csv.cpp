#include <algorithm>

#include "core/base/text.hpp"
#include "tools/render/tables.hpp"

namespace taushim {
namespace {

// Nearly every name needs no quotes, and skipping the work for those matters in a table of millions of rows.
bool is_plain_text(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) {
    return letter > ' ' && letter < '\x7f' && letter != '"' && letter != '\\' && letter != ',' &&
           letter != ';';
  });
}

struct CsvField {
  std::string& line;

  void operator()(std::monostate /*missing*/) const {}
  void operator()(std::uint64_t count) const { line += fmt::format_int(count).c_str(); }
  void operator()(Seconds seconds) const { seconds.append_to(line); }
  void operator()(double value) const { line += fmt::format("{}", value); }
  void operator()(std::string_view text) const {
    constexpr std::string_view kFormulaStarts = "=+-@";
    if (is_plain_text(text) && text.substr(0, 1).find_first_of(kFormulaStarts) != 0)
      return void(line += text);
    std::string field = printable(text);
    // A spreadsheet would run it as a formula.
    if (trim(field).find_first_of(kFormulaStarts) == 0) field.insert(0, "'");
    const bool needs_quotes = field.find_first_of(",;\"") != std::string::npos;
    line += needs_quotes ? fmt::format("\"{}\"", replace_all(field, "\"", "\"\"")) : field;
  }
};

}  // namespace

void append_csv_cell(std::string& line, const Cell& cell) { std::visit(CsvField{line}, cell); }

void write_csv_table(Output& out, Report& report, const Table& table) {
  std::string line;
  for (const std::string& column : columns_of(table, report))
    CsvField{line += line.empty() ? "" : ","}(std::string_view(column));
  out.print("{}\n", line);
  table.list_rows(report, [&](Row row) {
    line.clear();
    for (const Cell& cell : row) {
      std::visit(CsvField{line}, cell);
      line += ',';
    }
    line.back() = '\n';
    out.write(line);
  });
}

}  // namespace taushim
