#pragma once

#include <string>
#include <string_view>

#include "core/base/environment.hpp"

namespace taushim {

/// Whether the name of a variable or an option says that it holds a password, a token, a key or the like.
bool names_a_secret(std::string_view name);

/// Removes secrets from `arguments`, which are separated by zero bytes. A secret variable's value becomes its
/// name, as `$API_TOKEN`. A secret option's value, and a password or token in a URL, become `***`.
std::string without_secrets(std::string arguments, const Environment& environment);

}  // namespace taushim
