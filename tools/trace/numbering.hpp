#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace taushim::trace {

/// Gives equal values one index in a table.
template <class Value, class Less = std::less<>>
class Numbering {
 public:
  explicit Numbering(std::vector<Value>& table) : table_(table) {}

  std::uint32_t operator()(const Value& value) {
    const auto [entry, is_new] = indices_.try_emplace(value, static_cast<std::uint32_t>(table_.size()));
    if (is_new) table_.push_back(value);
    return entry->second;
  }

 private:
  std::vector<Value>& table_;
  std::map<Value, std::uint32_t, Less> indices_;
};

}  // namespace taushim::trace
