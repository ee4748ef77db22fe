#include "core/runtime/observe/surroundings/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>
#include <vector>

#include "core/base/text.hpp"

namespace taushim {
namespace {

constexpr std::string_view kHidden = "***";
constexpr std::size_t kNotFound = std::string_view::npos;

bool is_part_of_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-' ||
         letter == '.';
}

std::string without_values_of_variables(std::string text, const Environment& environment) {
  // Shorter values are switches such as `false`, which stand in command lines by chance.
  constexpr std::size_t kShortest = 6;
  std::vector<std::pair<std::string_view, std::string_view>> secrets;
  for (const auto& [name, value] : environment) {
    // PWD is the shell's working directory, not a password.
    if (value.size() >= kShortest && names_a_secret(name) && name != "PWD") secrets.emplace_back(name, value);
  }
  // The longest first, since it may hold a shorter one.
  std::ranges::sort(secrets, std::greater(), [](const auto& secret) { return secret.second.size(); });
  for (const auto& [name, value] : secrets)
    text = replace_all(std::move(text), value, "$" + std::string(name));
  return text;
}

// Replaces a value with stars, unless it has already become a variable's name, such as `$API_TOKEN`.
void hide(std::string& word, std::size_t from, std::size_t to) {
  const std::string_view value = std::string_view(word).substr(from, to - from);
  const bool is_variable = value.starts_with('$') && names_a_secret(value) &&
                           std::ranges::all_of(value.substr(1), is_part_of_name) &&
                           value == upper_case(value);
  if (!value.empty() && !is_variable) word.replace(from, value.size(), kHidden);
}

// Handles `scheme://user:password@host`, also without the scheme, and `scheme://token@host`.
void hide_credentials_in_urls(std::string& word) {
  if (const std::size_t colon = word.find(':'), at_sign = word.rfind('@');
      word.find("://") == kNotFound && at_sign != kNotFound && colon < at_sign)
    hide(word, colon + 1, at_sign);
  for (std::size_t start = 0; (start = word.find("://", start)) != kNotFound;) {
    start += 3;
    const std::string_view url =
        std::string_view(word).substr(start, word.find_first_of(" \t\n", start) - start);
    // People leave a slash in a password unescaped, so the host may come after one.
    const bool has_password = url.find(':') < url.find('/');
    const std::size_t at_sign = url.substr(0, has_password ? url.find("://") : url.find('/')).rfind('@');
    if (at_sign == kNotFound) continue;
    const std::size_t colon = url.find(':');
    hide(word, start + (colon < at_sign ? colon + 1 : 0), start + at_sign);
  }
}

// Handles `--token=x`, `db.password=x`, `?sig=x&`, `"secret": "x"`, `Authorization: x`, and `--token x`
// inside a script.
void hide_named_values(std::string& word) {
  for (std::size_t start = 0; start < word.size();) {
    const auto name_end =
        std::find_if_not(word.begin() + static_cast<std::ptrdiff_t>(start), word.end(), is_part_of_name);
    const std::string name(word.begin() + static_cast<std::ptrdiff_t>(start), name_end);
    const bool is_in_query = start != 0 && (word[start - 1] == '?' || word[start - 1] == '&');
    const std::size_t end = std::exchange(start, start + name.size() + 1) + name.size();
    const std::size_t value = word.find_first_not_of("=:\"' ", end);
    const std::string_view between = std::string_view(word).substr(end, value - end);
    const bool is_assigned =
        between.find_first_of("=:") != kNotFound || (name.starts_with('-') && between.starts_with(' '));
    const bool is_signature =
        is_in_query && (upper_case(name) == "SIG" || upper_case(name).ends_with("SIGNATURE"));
    const bool is_scheme = word.compare(end, 3, "://") == 0;
    if (value == kNotFound || !is_assigned || is_scheme || !(names_a_secret(name) || is_signature)) continue;
    // Only URL queries and JSON strings mark where a value ends. Elsewhere, hide the rest of the word.
    const bool is_json = between.starts_with('"') && between.ends_with('"');
    std::size_t value_end = is_in_query ? word.find('&', value) : kNotFound;
    if (is_json) {
      for (value_end = value; value_end < word.size() && word[value_end] != '"';)
        value_end += word[value_end] == '\\' ? 2 : 1;
    }
    hide(word, value, value_end);
    start = value + 1;
  }
}

}  // namespace

bool names_a_secret(std::string_view name) {
  // Marks that end in an underscore must end a word, or AUTHOR and KEYMAP would count.
  constexpr std::array kMarks = {"PASSW",  "PASSPHRASE",     "PASS_",      "_PWD_",   "_PW_",
                                 "SECRET", "TOKEN_",         "CREDENTIAL", "COOKIE",  "KEY_",
                                 "AUTH_",  "AUTHORIZATION_", "_JWT_",      "_BEARER_"};
  std::string words = "_" + upper_case(name) + "_";
  std::ranges::replace_if(
      words, [](char letter) { return letter == '-' || letter == '.' || (letter >= '0' && letter <= '9'); },
      '_');
  return std::ranges::any_of(kMarks, [&](const char* mark) { return words.find(mark) != kNotFound; });
}

std::string without_secrets(std::string arguments, const Environment& environment) {
  arguments = without_values_of_variables(std::move(arguments), environment);
  std::string result;
  bool is_secret = false;
  for (const std::string_view typed : split(arguments, '\0')) {
    std::string word(typed);
    if (is_secret) hide(word, 0, kNotFound);
    is_secret = typed.starts_with('-') && !typed.starts_with("--no-") &&
                std::ranges::all_of(typed, is_part_of_name) && names_a_secret(typed);
    hide_credentials_in_urls(word);
    hide_named_values(word);
    result.append(word).push_back('\0');
  }
  result.pop_back();
  return result;
}

}  // namespace taushim
