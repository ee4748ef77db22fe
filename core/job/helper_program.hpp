#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.hpp"

namespace taushim {

/// What a helper program wrote.
struct HelperOutput {
  std::string output;
  /// The last of it.
  std::string errors;

  /// The lines of `errors`, without the command's name.
  [[nodiscard]] std::vector<std::string> messages() const;
};

/// Runs a program to its end. The application sees no child, SIGCHLD or fork handler, and the program gets
/// none of its descriptors or preloads. Throws if it cannot start, or outlasts `patience` and is killed.
HelperOutput run_helper(std::vector<std::string> words, std::chrono::milliseconds patience,
                        std::string_view input = {});

/// The `taushim` command that was installed with this library.
Path command_path();

}  // namespace taushim
