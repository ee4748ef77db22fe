#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/format/job_summary.hpp"
#include "core/format/site_index.hpp"

namespace taushim {

/// Sums ranks into a JobSummary, with no string built or compared in order for a site that it has seen.
class SummaryBuilder {
 public:
  struct RankSite {
    /// As `index` numbers it.
    std::uint32_t site;
    CallTotals totals;
  };

  /// Returns the rank's MPI sites, which last until the next call.
  std::span<const RankSite> add(const RankData& rank, const SymbolTable& symbols);

  [[nodiscard]] JobSummary summary() const;
  SiteIndex& index() { return index_; }

 private:
  struct Tally {
    CallTotals job;
    CallTotals rank;
  };
  struct SiteTally : Tally {
    std::uint32_t function = 0;
  };

  SiteTally& tally_of(std::uint32_t site);
  void add_calls(const RankData& rank, const SymbolTable& symbols);

  /// All but the calls and sites.
  JobSummary job_;
  SiteIndex index_;
  Numbering<std::string> function_ids_;
  std::vector<Tally> functions_;
  std::vector<SiteTally> sites_;
  std::vector<RankSite> rank_sites_;
};

}  // namespace taushim
