#include "tools/render/list_formats.hpp"

#include <cmath>

#include "core/base/text.hpp"
#include "tools/analysis/run/several_cores.hpp"
#include "tools/render/tables.hpp"

namespace taushim {

void write_columns(Output& out, const TextRows& rows, std::string_view alignment) {
  write_columns(
      out, rows.size(), [&](std::size_t index) { return rows[index]; }, alignment);
}

void write_columns(Output& out, std::size_t rows,
                   const std::function<std::vector<std::string>(std::size_t)>& row_at,
                   std::string_view alignment) {
  // UTF-8's continuation bytes take no column.
  const auto width_of = [](const std::string& text) {
    return static_cast<std::size_t>(
        std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
  };
  std::vector<std::size_t> widths(alignment.size());
  make_on_several_cores(
      rows, kRowsForAThread,
      [&](std::size_t row) {
        const std::vector<std::string> cells = row_at(row);
        std::vector<std::size_t> own(cells.size());
        std::ranges::transform(cells, own.begin(),
                               [&](const std::string& cell) { return width_of(printable(cell)); });
        return own;
      },
      [&](const std::vector<std::size_t>& own) {
        for (std::size_t i = 0; i < own.size(); ++i) widths.at(i) = std::max(widths.at(i), own[i]);
      });
  make_on_several_cores(
      rows, kRowsForAThread,
      [&](std::size_t row) {
        const std::vector<std::string> cells = row_at(row);
        std::string line;
        for (std::size_t i = 0; i < cells.size(); ++i) {
          const std::string text = printable(cells[i]), gap(widths[i] - width_of(text), ' ');
          line.append(alignment[i] == '<' ? text : gap).append(alignment[i] == '<' ? gap : text).append("  ");
        }
        return line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
      },
      [&](const std::string& line) { out.write(line); });
}

void write_csv_heading(Output& out, const Json& example) {
  std::vector<std::string> columns;
  for (const auto& member : example.items()) columns.push_back(member.key());
  out.print("{}\n", fmt::join(columns, ","));
}

std::string csv_line(const Json& row) {
  std::string line;
  for (const Json& value : row) {
    if (value.is_string()) append_csv_cell(line, std::string_view(value.get_ref<const std::string&>()));
    if (value.is_number()) line += json_text(value);
    if (value.is_boolean()) line += value.get<bool>() ? '1' : '0';
    line += ',';
  }
  line.back() = '\n';
  return line;
}

void write_csv_list(Output& out, const Json& list, const Json& example) {
  write_csv_heading(out, example);
  for (const Json& row : list) out.write(csv_line(row));
}

void write_json_list(Output& out, const Json& list) {
  JsonStream stream(out, "[]");
  for (const Json& row : list) stream.add(json_text(row));
  stream.finish();
}

std::string label_of_key(std::string_view key) {
  if (key == "file_io") return "file I/O";
  return key == "cpu_wait" ? "waiting for a CPU" : replace_all(std::string(key), "_", " ");
}

std::string signed_seconds(double seconds) {
  return (seconds < 0 ? "-" : "+") + readable_seconds(std::abs(seconds));
}

}  // namespace taushim
