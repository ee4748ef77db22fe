#include "core/runtime/observe/secrets.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/base/text.hpp"

namespace taushim {

bool names_a_secret(std::string_view variable) {
  // Those with an underscore must end a word, or AUTHOR and KEYMAP would count.
  constexpr std::array kMarks = {"PASSW",  "PASSPHRASE", "_PASS_", "SECRET", "TOKEN_",
                                 "COOKIE", "CREDENTIAL", "KEY_",   "AUTH_",  "_JWT_"};
  const std::string name = "_" + upper_case(variable) + "_";
  return std::ranges::any_of(kMarks, [&](const char* mark) { return name.find(mark) != std::string::npos; });
}

std::string without_secrets(std::string text, const Environment& environment) {
  // Shorter values are switches such as `false`, which stand in command lines by chance.
  constexpr std::size_t kShortest = 6;
  std::vector<std::pair<std::string_view, std::string_view>> secrets;
  for (const auto& [name, value] : environment) {
    if (value.size() >= kShortest && names_a_secret(name)) secrets.emplace_back(name, value);
  }
  // The longest first, since it may hold a shorter one.
  std::ranges::sort(secrets, std::greater(), [](const auto& secret) { return secret.second.size(); });
  for (const auto& [name, value] : secrets)
    text = replace_all(std::move(text), value, "$" + std::string(name));
  return text;
}

}  // namespace taushim
