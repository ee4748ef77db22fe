#include "tools/render/text/metadata_text.hpp"

#include "core/base/text.hpp"

namespace taushim {

void write_differences(Output& out, const MetadataView& view) {
  constexpr std::size_t kMostValues = 16;
  const auto keys = view.differing();
  out.print("{} the same on {}; {} (--rank N shows one rank's full set)\n",
            counted(view.keys().size() - keys.size(), "key"), counted(view.ranks(), "rank"),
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

void write_pairs(Output& out, const Metadata& pairs) {
  for (const auto& [key, value] : pairs) out.print("{}: {}\n", printable(key), printable(value));
}

}  // namespace taushim
