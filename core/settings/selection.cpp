#include "core/settings/selection.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <stdexcept>

#include "core/base/text.hpp"

namespace taushim {
namespace {

// Converts a pattern for fnmatch. TAU's wildcard is `*` for files, but `#` for timers, as C types have `*`.
std::string as_shell_pattern(std::string_view pattern, bool is_for_files) {
  std::string shell;
  for (const char letter : pattern) {
    if (letter == '[' || letter == '\\' || (letter == '*' && !is_for_files)) shell += '\\';
    shell += letter == '#' && !is_for_files ? '*' : letter;
  }
  return shell;
}

bool matches(const std::string& pattern, std::string_view text) {
  return fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

// Fortran programmers spell MPI's names in any case, and most people leave the parentheses out.
bool names_timer(const std::string& pattern, std::string_view timer) {
  if (!timer.starts_with("MPI")) return matches(pattern, timer);
  const std::string name = upper_case(timer);
  return matches(upper_case(pattern), name) || matches(upper_case(pattern), name + "()");
}

bool names_file(const std::string& pattern, std::string_view file) {
  return matches(pattern, pattern.find('/') == std::string::npos ? file_name(file) : file);
}

std::string_view without_quotes(std::string_view line) {
  return line.size() >= 2 && line.starts_with('"') && line.ends_with('"')
             ? trim(line.substr(1, line.size() - 2))
             : line;
}

}  // namespace

Selection::Patterns* Selection::list_named(std::string_view block) {
  if (block == "EXCLUDE_LIST") return &excluded_;
  if (block == "INCLUDE_LIST") return &included_;
  if (block == "FILE_EXCLUDE_LIST") return &excluded_files_;
  if (block == "FILE_INCLUDE_LIST") return &included_files_;
  return block == "INSTRUMENT_SECTION" ? &unused_ : nullptr;
}

Selection::Selection(std::string_view text) {
  std::string block;
  int number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    const std::string word = upper_case(line);
    const bool begins = word.starts_with("BEGIN_") && list_named(word.substr(6)) != nullptr;
    const bool ends = word.starts_with("END_") && list_named(word.substr(4)) != nullptr;
    if (block.empty() && begins) {
      block = word.substr(6);
    } else if (ends && word.substr(4) == block) {
      block.clear();
    } else if (block.empty() || begins || ends) {
      const std::string expected = block.empty() ? "BEGIN_EXCLUDE_LIST or another block" : "END_" + block;
      throw std::invalid_argument(fmt::format("line {}: expected {}, found {:.60}", number, expected, line));
    } else {
      list_named(block)->push_back(as_shell_pattern(without_quotes(line), block.starts_with("FILE_")));
    }
  }
  if (!block.empty()) throw std::invalid_argument(fmt::format("END_{} is missing", block));
}

bool Selection::excludes(std::string_view timer) const {
  const auto rejects = [](const Patterns& excluded, const Patterns& included, auto names,
                          std::string_view text) {
    const auto is_in = [&](const Patterns& list) {
      return std::any_of(list.begin(), list.end(),
                         [&](const std::string& pattern) { return names(pattern, text); });
    };
    return is_in(excluded) || (!included.empty() && !is_in(included));
  };
  if (rejects(excluded_, included_, names_timer, timer.substr(0, timer.find(" [")))) return true;
  const std::size_t location = timer.find("[{");
  if (location == std::string_view::npos) return false;
  const std::string_view rest = timer.substr(location + 2);
  return rejects(excluded_files_, included_files_, names_file, rest.substr(0, rest.find('}')));
}

}  // namespace taushim
