#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/format/call_kinds.hpp"
#include "core/summary/cause_leaves.hpp"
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

  /// A site at which a rank made calls during the run.
  struct CalledSite {
    /// Its ids in `index()` and in the rank.
    std::uint32_t site;
    std::uint32_t id_in_rank;
    const SiteData* data;
  };

  /// Returns the rank's MPI sites, which last until the next call.
  std::span<const RankSite> add(const RankData& rank, const SymbolTable& symbols);

  [[nodiscard]] JobSummary summary() const;
  SiteIndex& index() { return index_; }
  /// The index resolves the caller ids of the rank that was added last.
  PathIndex& paths() { return paths_; }
  /// These three are of the rank that was added last, whose data they refer to.
  [[nodiscard]] const MetricValues& metrics() const { return metrics_; }
  [[nodiscard]] std::span<const TimePiece> time_pieces() const { return pieces_; }
  [[nodiscard]] std::span<const CalledSite> called_sites() const { return called_; }

 private:
  struct Tally {
    CallTotals job;
    CallTotals rank;
  };
  struct SiteTally : Tally {
    std::uint32_t function = 0;
    std::uint32_t key = 0;
    CallKind kind;
    /// Whether it is MPI_Finalize, which lies outside the run although its stretch does not.
    bool is_end = false;
    SiteTiming timing;
    double listening_seconds = 0;
    /// Keyed by the node in `paths_`.
    std::map<std::uint32_t, PathTotals> paths;
  };

  /// Work that samples found at a node.
  struct Sampled {
    double seconds = 0;
    double main_seconds = 0;
  };

  /// Some of the current rank's calls at a site of `index_`, through a node of `paths_`.
  struct RankCall {
    std::uint32_t site;
    std::uint32_t node;
    double calls;
    double seconds;
    double stretch;
  };

  SiteTally& tally_of(std::uint32_t site);
  void add_calls(const RankData& rank, const SymbolTable& symbols);
  [[nodiscard]] double completed_bytes() const;
  std::array<RankFacts::Call, RankFacts::kCalls> costliest_calls();
  void add_facts(const RankData& rank, const MetricValues& values);
  void add_instances(const RankData& rank, const SymbolTable& symbols);
  [[nodiscard]] Functions functions() const;
  [[nodiscard]] Paths spelt_out(const std::map<std::uint32_t, PathTotals>& paths) const;

  /// Holds everything except the calls, sites, paths, functions and work.
  JobSummary job_;
  SiteIndex index_;
  PathIndex paths_;
  std::map<std::uint32_t, Sampled> sampled_;
  MetricValues metrics_;
  std::vector<TimePiece> pieces_;
  CauseLeaves leaves_;
  /// `key_of_path`, by site and node.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> path_keys_;
  std::vector<RankCall> rank_calls_;
  Numbering<std::string> function_ids_;
  std::vector<Tally> functions_;
  std::vector<SiteTally> sites_;
  std::vector<RankSite> rank_sites_;
  std::vector<CalledSite> called_;
};

}  // namespace taushim
