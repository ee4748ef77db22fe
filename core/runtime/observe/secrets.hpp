#pragma once

#include <string>
#include <string_view>

#include "core/base/environment.hpp"

namespace taushim {

/// Whether a variable's name says that it holds a password, a token, a key or the like.
bool names_a_secret(std::string_view variable);

/// `text` with the value of each such variable replaced by its name, as `$API_TOKEN`.
std::string without_secrets(std::string text, const Environment& environment);

}  // namespace taushim
