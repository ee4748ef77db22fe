#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace taushim {

/// The lists of a TAU select file, which say what timers to leave out.
class Selection {
 public:
  Selection() = default;
  /// Throws std::invalid_argument, which names the line.
  explicit Selection(std::string_view text);

  /// `timer` is `MPI_Send`, or an application's `solve [{solver.c} {12}]`.
  [[nodiscard]] bool excludes(std::string_view timer) const;

 private:
  using Patterns = std::vector<std::string>;
  Patterns* list_named(std::string_view block);

  Patterns excluded_;
  Patterns included_;
  Patterns excluded_files_;
  Patterns included_files_;
  /// Collects the blocks that concern only TAU's compiler scripts.
  Patterns unused_;
};

}  // namespace taushim
