#include "tools/render/list_formats.hpp"

#include <cmath>

#include "core/base/text.hpp"
#include "tools/render/tables.hpp"

namespace taushim {

void write_columns(Output& out, const TextRows& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      // UTF-8's continuation bytes take no column.
      const auto width =
          std::ranges::count_if(printable(row[i]), [](char byte) { return (byte & 0xc0) != 0x80; });
      widths.at(i) = std::max(widths.at(i), static_cast<std::size_t>(width));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += alignment[i] == '<' ? fmt::format("{:<{}}  ", printable(row[i]), widths[i])
                                  : fmt::format("{:>{}}  ", printable(row[i]), widths[i]);
    }
    out.print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void write_csv_list(Output& out, const Json& list, const Json& example) {
  std::vector<std::string> columns;
  for (const auto& member : example.items()) columns.push_back(member.key());
  out.print("{}\n", fmt::join(columns, ","));
  for (const Json& row : list) {
    std::string line;
    for (const std::string& column : columns) {
      const Json& value = row.at(column);
      if (value.is_string()) append_csv_cell(line, std::string_view(value.get_ref<const std::string&>()));
      if (value.is_number()) line += json_text(value);
      if (value.is_boolean()) line += value.get<bool>() ? '1' : '0';
      line += ',';
    }
    line.back() = '\n';
    out.write(line);
  }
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
