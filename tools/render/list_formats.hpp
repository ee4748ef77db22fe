#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/output.hpp"
#include "tools/render/cells.hpp"

// Writers for lists that fit in memory, unlike a report's tables.
namespace taushim {

using TextRows = std::vector<std::vector<std::string>>;

/// `alignment` has `<` or `>` for each column.
void write_columns(Output& out, const TextRows& rows, std::string_view alignment);

/// A list of objects, as CSV under `columns` or as JSON with a line for each.
void write_csv_list(Output& out, const Json& list, const std::vector<std::string>& columns);
void write_json_list(Output& out, const Json& list);

inline Json json_or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

/// "file I/O" for the JSON's `file_io`.
std::string label_of_key(std::string_view key);

/// With its sign: "+1.20 s".
std::string signed_seconds(double seconds);

}  // namespace taushim
