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

void MetadataView::write_differences(Output& out) const {
  constexpr std::size_t kMostValues = 16;
  const auto keys = differing();
  out.print("{} the same on {}; {} (--rank N shows one rank's full set)\n",
            counted(keys_.size() - keys.size(), "key"), counted(ranks_, "rank"),
            keys.empty() ? "none differs" : "these differ");
  for (const auto& [key, values] : keys) {
    out.print("{}\n", printable(key));
    std::vector<std::pair<std::vector<int>, std::string_view>> by_rank;
    for (const auto& [value, ranks] : values) by_rank.emplace_back(ranks, value);
    std::sort(by_rank.begin(), by_rank.end());
    by_rank.resize(std::min(by_rank.size(), kMostValues));
    for (const auto& [ranks, value] : by_rank) {
      out.print("  rank{} {}: {}\n", ranks.size() == 1 ? "" : "s", number_ranges(ranks), printable(value));
    }
    if (values.size() > kMostValues)
      out.print("  and {}\n", counted(values.size() - kMostValues, "more value"));
  }
}

void write_pairs(Output& out, const Metadata& pairs) {
  for (const auto& [key, value] : pairs) out.print("{}: {}\n", printable(key), printable(value));
}

}  // namespace taushim
