#pragma once

#include <string>
#include <vector>

#include "core/base/output.hpp"
#include "tools/render/json.hpp"

// Writers for lists that fit in memory, unlike a report's tables.
namespace taushim {

using TextRows = std::vector<std::vector<std::string>>;

/// `alignment` has `<` or `>` for each column.
void write_columns(Output& out, const TextRows& rows, std::string_view alignment);

/// Writes a list of objects, one on each line. The CSV's columns are the keys of `example`.
void write_csv_list(Output& out, const Json& list, const Json& example);
void write_json_list(Output& out, const Json& list);

/// "file I/O" for the JSON's `file_io`.
std::string label_of_key(std::string_view key);

/// With its sign: "+1.20 s".
std::string signed_seconds(double seconds);

}  // namespace taushim
