// What the parts of the page's data share. types.d.ts describes that data.
#pragma once

#include <map>

#include "tools/analysis/timeline/time_map.hpp"
#include "tools/analysis/timeline/trace_detail.hpp"
#include "tools/render/data/report_json.hpp"

namespace taushim {

constexpr std::size_t kMostPageRows = 1000;

/// With so many significant digits, which keeps the page small.
double rounded(double value, int digits);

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

/// Null for none.
Json over_time(const ByColumn& seconds);

Json page_timeline(const TimeMap& map, const TraceDetail& detail);
Json page_zooms(const TraceDetail& detail, const SiteIndex& index, const SiteRows& rows);
Json page_ranks(const JobSummary& summary, const std::vector<TimeParts>& parts, const SiteRows& rows);
Json page_callers(const JobSummary& summary, const SiteRows& rows);
Json page_samples(const Survey& survey, const TimeMap& map);

}  // namespace taushim
