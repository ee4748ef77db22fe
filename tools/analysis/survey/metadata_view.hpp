#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/format/rank_data.hpp"

namespace taushim {

/// A job's metadata, by which ranks have which value.
class MetadataView {
 public:
  using RanksByValue = std::map<std::string, std::vector<int>>;

  /// In rank order.
  void add(const RankData& rank);

  [[nodiscard]] Metadata shared() const;
  /// Keys that some rank lacks or has another value for.
  [[nodiscard]] std::map<std::string, RanksByValue> differing() const;

  /// Empty if no rank has the key.
  [[nodiscard]] const RanksByValue& values_of(const std::string& key) const;
  [[nodiscard]] const std::map<std::string, RanksByValue>& keys() const { return keys_; }

  [[nodiscard]] std::size_t ranks() const { return ranks_; }

 private:
  [[nodiscard]] bool is_shared(const RanksByValue& values) const {
    return values.size() == 1 && values.begin()->second.size() == ranks_;
  }

  std::map<std::string, RanksByValue> keys_;
  std::size_t ranks_ = 0;
};

/// Whether a key differs between any two processes, as a process id or a time stamp does.
bool always_differs(std::string_view key);

/// A key's values, in order of their lowest ranks.
std::vector<const MetadataView::RanksByValue::value_type*> in_rank_order(
    const MetadataView::RanksByValue& values);

}  // namespace taushim
