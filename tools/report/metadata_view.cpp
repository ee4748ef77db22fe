#include "tools/report/metadata_view.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace taushim {

void MetadataView::add(const RankData& rank) {
  ++ranks_;
  for (const auto& [key, value] : rank.metadata) keys_[key][value].push_back(rank.rank);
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

void MetadataView::write_differences(Output& out) const {
  constexpr std::size_t kMostValues = 16;
  const auto keys = differing();
  out.print("{} the same on {}; {} (--rank N shows one rank's full set)\n",
            counted(keys_.size() - keys.size(), "key"), counted(ranks_, "rank"),
            keys.empty() ? "none differs" : "these differ");
  for (const auto& [key, values] : keys) {
    out.print("{}\n", printable(key));
    auto by_rank = in_rank_order(values);
    by_rank.resize(std::min(by_rank.size(), kMostValues));
    for (const auto* entry : by_rank) {
      const auto& [value, ranks] = *entry;
      out.print("  rank{} {}: {}\n", ranks.size() == 1 ? "" : "s", number_ranges(ranks), printable(value));
    }
    if (values.size() > kMostValues)
      out.print("  and {}\n", counted(values.size() - kMostValues, "more value"));
  }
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

void write_pairs(Output& out, const Metadata& pairs) {
  for (const auto& [key, value] : pairs) out.print("{}: {}\n", printable(key), printable(value));
}

}  // namespace taushim
