// What the parts of the page's data share. types.d.ts describes that data.
#pragma once

#include <map>

#include "tools/analysis/timeline/time_map.hpp"
#include "tools/analysis/timeline/trace_detail.hpp"
#include "tools/render/json.hpp"
#include "tools/render/ranking.hpp"

namespace taushim {

constexpr std::size_t kMostPageRows = 1000;

/// The costliest entries of a map, each made into a row, and how many there are in all.
template <class Map, class MakeRow>
Json page_list(const Map& entries, MakeRow make_row) {
  Json rows = Json::array();
  for (const auto* entry : costliest(entries, kMostPageRows))
    rows.push_back(make_row(entry->first, entry->second));
  return {{"rows", rows}, {"total", entries.size()}};
}

/// Where each site stands in the page's table of sites.
class SiteRows {
 public:
  explicit SiteRows(const Survey& survey);

  /// -1 for a site that has no row.
  [[nodiscard]] int of(const CallSite& site) const;
  [[nodiscard]] int of_number(std::uint32_t site) const {
    return site == kNoSite ? -1 : of(index_.site(site));
  }
  /// By `key_of_site`.
  [[nodiscard]] int of_key(std::uint32_t key) const;

 private:
  const SiteIndex& index_;
  std::map<CallSite, int> by_site_;
  std::map<std::uint32_t, int> by_key_;
};

/// A row's seconds in each column of the timeline, scaled to whole numbers. Null if there is no timeline.
Json over_time(const ByColumn& seconds);
/// The same with `listed`: a digit for each column, which is 1 where the row was measured.
Json dating_of(const DatedSeconds& dated);

Json page_timeline(const TimeMap& map, const TraceDetail& detail);
Json page_zooms(const TraceDetail& detail, const SiteIndex& index, const SiteRows& rows);
Json page_ranks(const JobSummary& summary, const std::vector<TimeParts>& parts, const SiteRows& rows);
Json page_callers(const Survey& survey, const SiteRows& rows);
Json page_samples(const Survey& survey, const TimeMap& map);

}  // namespace taushim
