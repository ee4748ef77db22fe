#include "tools/render/json.hpp"

namespace taushim {

JsonStream::JsonStream(Output& out, std::string_view brackets, std::size_t indent)
    : out_(out), closing_(brackets[1]), indent_(indent), separator_(fmt::format("\n{:{}}", "", indent + 2)) {
  out_.write(brackets.substr(0, 1));
}

void JsonStream::add(std::string_view text) {
  out_.write(separator_);
  out_.write(text);
  if (separator_[0] != ',') separator_.insert(0, ",");
}

void JsonStream::add_member(std::string_view key, const Json& value) {
  add(json_text(key) + ": " + json_text(value));
}

JsonStream JsonStream::add_list(std::string_view key) {
  add(json_text(key) + ": ");
  return {out_, "[]", indent_ + 2};
}

void JsonStream::finish() { out_.print("\n{:{}}{}{}", "", indent_, closing_, indent_ == 0 ? "\n" : ""); }

}  // namespace taushim
