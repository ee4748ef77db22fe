#include "core/settings/shell_value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "core/base/text.hpp"

namespace taushim {
namespace {

constexpr std::string_view kNameLetters = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

// Not libc's wordexp: that refuses the brackets in timers' names, and may change the process's environment.
class ShellReader {
 public:
  ShellReader(std::string_view text, const Environment& environment)
      : rest_(text), environment_(environment) {}

  std::string read() {
    std::size_t kept = 0;  // Blanks count only if something follows them.
    for (bool after_blank = false; !rest_.empty() && !(after_blank && rest_.front() == '#');) {
      const char letter = take();
      after_blank = letter == ' ' || letter == '\t';
      if (letter == '\'') {
        value_ += take_until('\'');
      } else if (letter == '"') {
        read_double_quoted();
      } else {
        read_unquoted(letter);
      }
      if (!after_blank) kept = value_.size();
    }
    return value_.substr(0, kept);
  }

 private:
  char take() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  std::string_view take_until(char closing) {
    const std::size_t end = rest_.find(closing);
    if (end == std::string_view::npos) throw std::invalid_argument(fmt::format("a {} is missing", closing));
    const std::string_view inside = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return inside;
  }

  void read_unquoted(char letter) {
    if (letter == '`' || (letter == '$' && rest_.starts_with('(')))
      throw std::invalid_argument("commands are not run");
    if (letter == '$') return read_variable();
    value_ += letter == '\\' && !rest_.empty() ? take() : letter;
  }

  void read_double_quoted() {
    while (!rest_.empty()) {
      const char letter = take();
      if (letter == '"') return;
      if (letter == '\\' && rest_.find_first_of("$`\"\\") != 0) {
        value_ += letter;
      } else {
        read_unquoted(letter);
      }
    }
    throw std::invalid_argument("a \" is missing");
  }

  void read_variable() {
    std::string_view name = rest_.substr(0, rest_.find_first_not_of(kNameLetters));
    if (rest_.starts_with('{')) {
      name = take_until('}').substr(1);
      if (name.empty() || name.find_first_not_of(kNameLetters) != std::string_view::npos)
        throw std::invalid_argument("only a variable's name may stand in ${}");
    } else {
      rest_.remove_prefix(name.size());
    }
    if (!name.empty() && !environment_.contains(name))
      throw std::invalid_argument(fmt::format("${} is not set", name));
    value_ += name.empty() ? "$" : value_of(environment_, name);
  }

  std::string_view rest_;
  const Environment& environment_;
  std::string value_;
};

bool starts_at_home(std::string_view path) { return path == "~" || path.starts_with("~/"); }

}  // namespace

std::string shell_value(std::string_view typed, const Environment& environment) {
  const std::string_view text = trim(typed);
  if (text.starts_with('#') && !typed.starts_with('#')) return {};
  if (!text.starts_with('~')) return ShellReader(text, environment).read();
  if (!starts_at_home(text.substr(0, text.find_first_of(" \t"))))
    throw std::invalid_argument("write out another user's home folder in full");
  return ShellReader(fmt::format("${{HOME}}{}", text.substr(1)), environment).read();
}

std::string with_home_expanded(std::string_view path, const Environment& environment) {
  const std::string_view home = value_of(environment, "HOME");
  return starts_at_home(path) && !home.empty() ? fmt::format("{}{}", home, path.substr(1))
                                               : std::string(path);
}

}  // namespace taushim
