#include "tools/analysis/survey/metadata_view.hpp"

#include <algorithm>

namespace taushim {

void MetadataView::add(const RankData& rank) {
  ++ranks_;
  // Ranks mostly have the same keys, so each is looked for where the last one ended.
  auto next = keys_.begin();
  for (const auto& [key, value] : rank.metadata) {
    if (next == keys_.end() || next->first != key) next = keys_.try_emplace(key).first;
    (next++)->second[value].push_back(rank.rank);
  }
}

Metadata MetadataView::shared() const {
  Metadata pairs;
  for (const auto& [key, values] : keys_) {
    if (is_shared(values)) pairs.emplace(key, values.begin()->first);
  }
  return pairs;
}

std::map<std::string, MetadataView::RanksByValue> MetadataView::differing() const {
  auto keys = keys_;
  std::erase_if(keys, [&](auto& entry) { return is_shared(entry.second); });
  return keys;
}

const MetadataView::RanksByValue& MetadataView::values_of(const std::string& key) const {
  static const RanksByValue kNone;
  const auto found = keys_.find(key);
  return found == keys_.end() ? kNone : found->second;
}

bool always_differs(std::string_view key) {
  return key == "pid" || key == "tid" || key.ends_with("Timestamp") || key == "UTC Time" ||
         key == "Local Time" || (key.starts_with("TAU ") && key.ends_with(" Time"));
}

std::vector<const MetadataView::RanksByValue::value_type*> in_rank_order(
    const MetadataView::RanksByValue& values) {
  std::vector<const MetadataView::RanksByValue::value_type*> order;
  for (const auto& entry : values) order.push_back(&entry);
  std::sort(order.begin(), order.end(),
            [](auto* a, auto* b) { return a->second.front() < b->second.front(); });
  return order;
}

}  // namespace taushim
