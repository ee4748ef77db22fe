#include "tools/analysis/survey/survey.hpp"

#include <algorithm>

#include "core/summary/summary_builder.hpp"
#include "tools/analysis/run/run.hpp"
#include "tools/analysis/trace/run_trace.hpp"

namespace taushim {
namespace {

void add_sites(Survey& survey, SummaryBuilder& builder, const RankData& rank, const SymbolTable& symbols) {
  const auto sites = builder.add(rank, symbols);
  survey.sites.resize(builder.index().sites());
  for (const SummaryBuilder::RankSite& site : sites) {
    SiteProfile& profile = survey.sites[site.site];
    const double seconds = site.totals.seconds.sum;
    profile.totals.merge(site.totals);
    profile.ranks.push_back(
        {rank.rank, static_cast<float>(seconds / static_cast<double>(site.totals.calls)), seconds});
  }
}

}  // namespace

void FileTotals::add(const FileData& file) {
  constexpr std::size_t kMostFiles = 10'000;
  by_path[by_path.size() < kMostFiles || by_path.contains(file.path) ? file.path : ""].add(file);
}

Survey survey_of(Run& run, std::size_t top_links, Columns columns) {
  Survey survey(run.world_size(), top_links);
  if (columns == Columns::with) survey.columns.emplace(run.read_rank(run.longest_rank()), run.ranks().size());
  SummaryBuilder builder;
  run.for_each_rank([&](const RankData& rank) {
    add_sites(survey, builder, rank, run.symbols());
    survey.ranks.push_back(
        {rank.rank, rank.time.seconds(rank.measured), value_of(builder.metrics(), metrics::kMpiSeconds)});
    survey.metadata.add(rank);
    survey.traffic.add(rank);
    survey.samples.add(rank, run.symbols(), builder.index(), builder.paths());
    survey.tree.add(rank, builder.metrics(), builder.time_pieces());
    if (survey.columns) survey.columns->add(rank, run.symbols(), builder, survey.samples);
    for (const FileData& file : rank.files) survey.files.add(file);
    if (trace::is_traced(rank)) ++survey.traced_ranks;
    if (rank.sealed) ++survey.sealed_ranks;
    if (!rank.finalized) survey.unfinished_ranks.push_back(rank.rank);
  });
  survey.summary = builder.summary();
  survey.index = std::move(builder.index());
  survey.missing_ranks = run.missing_ranks();
  survey.summary.ranks_left_out =
      run.world_size() - static_cast<int>(run.ranks().size() + survey.missing_ranks.size());
  if (!survey.samples.empty()) {
    SampleProfile slowest;
    const RankData rank = run.read_rank(survey.summary.compute().rank_with_most);
    builder.paths().begin_rank(rank, run.symbols());
    slowest.add(rank, run.symbols(), survey.index, builder.paths());
    survey.slowest_rank_samples = contrast(slowest, survey.samples);
  }
  survey.paths = std::move(builder.paths());
  return survey;
}

}  // namespace taushim
