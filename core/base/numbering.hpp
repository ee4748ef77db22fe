#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

namespace taushim {

/// Numbers distinct values from 0, in the order in which they first appear. References stay valid.
template <class Value, class Less = std::less<>>
class Numbering {
 public:
  Numbering() = default;
  Numbering(Numbering&&) noexcept = default;
  Numbering& operator=(Numbering&&) noexcept = default;

  std::uint32_t id_of(const Value& value) {
    const auto [entry, is_new] = ids_.try_emplace(value, size());
    if (is_new) values_.push_back(&entry->first);
    return entry->second;
  }

  const Value& operator[](std::uint32_t id) const { return *values_[id]; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(values_.size()); }

  void append_to(std::vector<Value>& table) const {
    for (const Value* value : values_) table.push_back(*value);
  }

 private:
  std::map<Value, std::uint32_t, Less> ids_;
  std::vector<const Value*> values_;
};

}  // namespace taushim
