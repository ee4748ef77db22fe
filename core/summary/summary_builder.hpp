#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/format/call_kinds.hpp"
#include "core/summary/job_summary.hpp"
#include "core/summary/site_index.hpp"

namespace taushim {

/// Sums ranks into a JobSummary. Sites seen before are found by id, without building or sorting strings.
class SummaryBuilder {
 public:
  struct RankSite {
    /// An id of `index()`.
    std::uint32_t site;
    CallTotals totals;
  };

  /// Returns the rank's MPI sites, which last until the next call.
  std::span<const RankSite> add(const RankData& rank, const SymbolTable& symbols);

  [[nodiscard]] JobSummary summary() const;
  SiteIndex& index() { return index_; }
  /// The index resolves the caller ids of the rank that was added last.
  PathIndex& paths() { return paths_; }

 private:
  struct Tally {
    CallTotals job;
    CallTotals rank;
  };
  struct SiteTally : Tally {
    std::uint32_t function = 0;
    std::uint32_t key = 0;
    CallKind kind;
    SiteTiming timing;
    double listening_seconds = 0;
    /// Keyed by the node in `paths_`.
    std::map<std::uint32_t, PathTotals> paths;
  };

  /// Work that samples found at a node.
  struct Work {
    double seconds = 0;
    double main_seconds = 0;
  };
  using WorkByNode = std::map<std::uint32_t, Work>;

  SiteTally& tally_of(std::uint32_t site);
  void add_calls(const RankData& rank, const SymbolTable& symbols);
  [[nodiscard]] double completed_bytes(
      std::span<const std::pair<std::uint32_t, const SiteData*>> sites) const;
  void add_facts(const RankData& rank, const MetricValues& values);
  [[nodiscard]] Functions functions_of(const WorkByNode& work) const;
  [[nodiscard]] Paths spelt_out(const std::map<std::uint32_t, PathTotals>& paths) const;

  /// Holds everything except the calls, sites, paths and functions.
  JobSummary job_;
  SiteIndex index_;
  PathIndex paths_;
  std::map<std::uint32_t, PathTotals> file_paths_;
  WorkByNode work_;
  Numbering<std::string> function_ids_;
  std::vector<Tally> functions_;
  std::vector<SiteTally> sites_;
  std::vector<RankSite> rank_sites_;
};

}  // namespace taushim
