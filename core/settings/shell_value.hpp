#pragma once

#include <string>
#include <string_view>

#include "core/base/environment.hpp"

namespace taushim {

/// What a shell would assign for the text after `NAME=`: without its quotes and comment, and with `~`,
/// `$NAME` and `${NAME}` expanded. Unlike a shell, it keeps blanks, brackets and `<` that are not quoted,
/// since TAU's own files have them. Throws std::invalid_argument, with the cause, where a shell would run a
/// command, fail, or quietly put in nothing.
std::string shell_value(std::string_view typed, const Environment& environment);

/// With a leading `~/` turned into the home folder, if that is known.
std::string with_home_expanded(std::string_view path, const Environment& environment);

}  // namespace taushim
