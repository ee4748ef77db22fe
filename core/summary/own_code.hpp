// Tells the program's own code from the libraries that any program might use.
#pragma once

#include "core/summary/path_index.hpp"

namespace taushim {

/// Whether a file name such as `libblas.so.3` is that of a numerical library.
bool is_numerical_library(std::string_view name);

/// The same for a library of a language or of the system, and for a compiled module of Python.
bool is_runtime_library(std::string_view name);
bool is_python_module(std::string_view name);

/// Whether the user has the step's source at hand: it is not a system header or an installed package.
bool has_own_source(const PathStep& step);

/// The same, but also false for a library whose source path is relative, as those of a distribution are.
bool is_users_code(const PathStep& step);

/// False for code without a symbol. Also false for OpenMP's runtime, which is above all parallel work.
bool is_named(const PathStep& step);

/// Whether the step is in a library of a language or of the system, which does only what its caller asks.
bool is_in_runtime(const PathStep& step);

/// Whether a library's step leads back into the program, as an embedded interpreter's does. Its name then
/// says nothing of the work.
bool only_calls_back(const CallPath& path, std::size_t step);

/// The index of the innermost step that is the program's own. For a program without source lines, that is its
/// nearest function with a name. `path` must not be empty.
std::size_t own_step(const CallPath& path);

}  // namespace taushim
