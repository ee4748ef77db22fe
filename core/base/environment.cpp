#include "core/base/environment.hpp"

#include <unistd.h>

namespace taushim {

Environment current_environment() {
  Environment copy;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view pair = *entry;
    const std::size_t equals = pair.find('=');
    if (equals != std::string_view::npos) copy.emplace(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return copy;
}

std::string_view value_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string_view() : found->second;
}

}  // namespace taushim
