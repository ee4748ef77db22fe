#pragma once

#include <string>
#include <string_view>

#include "core/base/environment.hpp"

namespace taushim {

/// Whether the name of a variable or an option says that it holds a password, a token, a key or the like.
bool names_a_secret(std::string_view name);

/// `arguments`, each ended by a zero byte, without their secrets. The value of such a variable becomes its
/// name, as `$API_TOKEN`. The value of such an option, and a password or token inside a URL, become `***`.
std::string without_secrets(std::string arguments, const Environment& environment);

}  // namespace taushim
