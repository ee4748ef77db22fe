#pragma once

#include <chrono>
#include <optional>
#include <set>

#include "core/format/rank_data.hpp"

namespace taushim {

/// Finds the functions and lines of addresses for a running job. `taushim-helper` does the work, since
/// libdw needs much stack and memory, and cannot be stopped once it has begun.
class NameFinder {
 public:
  /// `budget` is the time allowed for all look-ups together.
  explicit NameFinder(std::chrono::microseconds budget) : left_(budget) {}

  /// An address whose file cannot be read here gets no entry. Throws if the budget runs out.
  SymbolTable find(const std::set<Frame>& addresses);
  /// Like `find`, but returns nothing if it takes over half of the remaining budget.
  std::optional<SymbolTable> find_in_half_the_time(const std::set<Frame>& addresses);
  /// Like `find`, but returns an empty table instead of throwing.
  SymbolTable try_to_find(const std::set<Frame>& addresses) noexcept;

 private:
  std::chrono::nanoseconds left_;
};

}  // namespace taushim
