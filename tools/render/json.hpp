#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/output.hpp"

namespace taushim {

using Json = nlohmann::ordered_json;

/// The value as ASCII, on one line unless `indent` is given. Bytes that are not UTF-8 become the replacement
/// character.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

template <class Value>
Json json_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// Writes an object or a list with one entry on each line, so that a large job's document never has to fit in
/// memory.
class JsonStream {
 public:
  /// `brackets` is "{}" for an object and "[]" for a list.
  JsonStream(Output& out, std::string_view brackets, std::size_t indent = 0);

  /// Adds an entry that is already JSON text.
  void add(std::string_view text);
  void add_member(std::string_view key, const Json& value);
  /// Adds a member that is a list. Finish the list before adding to the object again.
  JsonStream add_list(std::string_view key);
  void finish();

 private:
  Output& out_;
  char closing_;
  std::size_t indent_;
  std::string separator_;
};

}  // namespace taushim
