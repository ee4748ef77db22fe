#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/codec.hpp"

namespace taushim {

struct HelperOutput {
  std::string output;
  /// The last 8 KiB of its standard error.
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

/// The answer of `taushim-helper` to an encoded request. Throws, with the cause, if there is none.
std::string ask_helper(std::string_view word, std::string_view request, std::chrono::milliseconds patience);

/// For one of the structs in job_requests.hpp.
template <class Request>
std::string ask_helper(const Request& request, std::chrono::milliseconds patience) {
  return ask_helper(Request::kWord, encode_value(request), patience);
}

}  // namespace taushim
