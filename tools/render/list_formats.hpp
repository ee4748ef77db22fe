#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/output.hpp"
#include "tools/render/json.hpp"

// Writers for lists other than a report's tables.
namespace taushim {

/// Formatting fewer rows takes less time than starting a thread for them.
constexpr std::size_t kRowsForAThread = 256;

using TextRows = std::vector<std::vector<std::string>>;

/// `alignment` has `<` or `>` for each column.
void write_columns(Output& out, const TextRows& rows, std::string_view alignment);

/// The same for rows that are made when they are needed. Each is made twice, on any thread.
void write_columns(Output& out, std::size_t rows,
                   const std::function<std::vector<std::string>(std::size_t)>& row_at,
                   std::string_view alignment);

/// Writes a list of objects, one on each line. The CSV's columns are the keys of `example`.
void write_csv_list(Output& out, const Json& list, const Json& example);
void write_csv_heading(Output& out, const Json& example);
std::string csv_line(const Json& row);
void write_json_list(Output& out, const Json& list);

/// "file I/O" for the JSON's `file_io`.
std::string label_of_key(std::string_view key);

/// With its sign: "+1.20 s".
std::string signed_seconds(double seconds);

}  // namespace taushim
