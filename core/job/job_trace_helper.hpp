#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace taushim {

/// Runs a program to its end and returns the last of what it wrote to standard error. The application sees no
/// child, SIGCHLD or fork handler, and the program gets none of its descriptors or preloads. Throws if it
/// cannot start, or outlasts `patience` and is killed.
std::string run_helper(std::vector<std::string> words, std::chrono::milliseconds patience);

}  // namespace taushim
