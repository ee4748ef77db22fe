#include "core/base/text.hpp"
#include "tools/report/cells.hpp"
#include "tools/report/tables.hpp"

namespace taushim {
namespace {

struct CsvField {
  std::string& line;

  void operator()(std::uint64_t count) const { append_count(line, count); }
  void operator()(Seconds seconds) const { append_seconds(line, seconds.value); }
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

void write_csv_table(Output& out, Report& report, const Table& table) {
  out.print("{}\n", table.columns);
  std::string line;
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
