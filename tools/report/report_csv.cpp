#include "core/base/text.hpp"
#include "tools/report/report.hpp"

namespace taushim {
namespace {

std::string csv_field(std::uint64_t number) { return std::to_string(number); }

std::string csv_field(double seconds) { return fmt::format("{:.9f}", seconds); }

std::string csv_field(const std::string& text) {
  std::string field = printable(text);
  // A spreadsheet would run it as a formula.
  if (trim(field).find_first_of("=+-@") == 0) field.insert(0, "'");
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  return fmt::format("\"{}\"", replace_all(field, "\"", "\"\""));
}

}  // namespace

void write_csv_table(Output& out, Run& run, const Table& table) {
  out.print("{}\n", table.columns);
  run.for_each_rank([&](const RankData& rank) {
    for (const Row& row : table.rows_of(rank, run.symbols())) {
      for (const Cell& cell : row) {
        out.write(std::visit([](const auto& value) { return csv_field(value); }, cell));
        out.write(&cell == &row.back() ? "\n" : ",");
      }
    }
  });
}

}  // namespace taushim
