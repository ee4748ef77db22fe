#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace taushim {

/// A copy of environment variables; the application's own strings are never touched.
using Environment = std::map<std::string, std::string, std::less<>>;

Environment current_environment();

/// Empty if the variable is not set.
std::string_view value_of(const Environment& environment, std::string_view name);

}  // namespace taushim
