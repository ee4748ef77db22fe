#include "core/format/path_shares.hpp"

#include <algorithm>

namespace taushim {
namespace {

using Tally = format::Path::Tally;

// Divides a site's calls or ticks among its paths. Running sums are rounded, so the parts add up exactly.
void share(std::span<const format::Path> records, std::uint64_t Tally::*figure, std::uint64_t whole,
           std::uint64_t PathData::*result, std::vector<PathData>& paths) {
  double sampled = 0, exact = 0;
  for (std::size_t i = 0; i < records.size(); ++i) {
    // A copy of live data may show a call on its path before it shows it at its site.
    whole -= paths[i].*result = std::min(records[i].exact.*figure, whole);
    sampled += static_cast<double>(records[i].sampled.*figure);
    exact += static_cast<double>(records[i].exact.*figure);
  }
  const auto weight_of = [&](const format::Path& record) {
    return sampled > 0 ? static_cast<double>(record.sampled.*figure) / sampled
           : exact > 0 ? static_cast<double>(record.exact.*figure) / exact
                       : 0;
  };
  double reached = 0;
  std::uint64_t given = 0;
  for (std::size_t i = 0; i < records.size(); ++i) {
    reached += weight_of(records[i]);
    const bool is_last = i + 1 == records.size() || reached > 1 - 1e-12;
    const std::uint64_t due =
        is_last ? whole : std::min(whole, whole_number(reached * static_cast<double>(whole)));
    paths[i].*result += due - given;
    paths[i].is_estimate |= due != given;
    given = due;
  }
}

}  // namespace

std::vector<PathData> share_among_paths(std::span<const format::Path> records, Tally whole) {
  std::vector<PathData> paths;
  paths.reserve(records.size());
  for (const format::Path& record : records) paths.push_back({record.callers});
  share(records, &Tally::calls, whole.calls, &PathData::calls, paths);
  share(records, &Tally::ticks, whole.ticks, &PathData::ticks, paths);
  return paths;
}

}  // namespace taushim
