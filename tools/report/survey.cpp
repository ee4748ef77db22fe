#include "tools/report/survey.hpp"

#include <algorithm>

#include "core/summary/summary_builder.hpp"
#include "core/summary/summary_text.hpp"
#include "tools/report/wording.hpp"
#include "tools/run.hpp"
#include "tools/trace/run_trace.hpp"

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
  for (const auto& [id, site] : rank.sites) {
    if (!site.is_mpi || site.sizes.empty()) continue;
    const std::uint32_t indexed = builder.index().site_id(site, symbols);
    if (indexed >= survey.sites.size()) continue;
    Volume& payloads = survey.sites[indexed].payloads;
    for (const auto& [channel, sizes] : site.sizes) {
      if (channel != format::Channel::tau_collective) payloads.add(sizes.bytes);
    }
  }
}

std::vector<std::string> notes_on(const Survey& survey) {
  std::vector<std::string> all;
  if (!survey.missing_ranks.empty()) {
    all.push_back(fmt::format(
        "incomplete: no data from {}, which lacked the shim, could not write, or ended inside MPI_Init",
        name_ranks(survey.missing_ranks)));
  }
  if (!survey.unfinished_ranks.empty()) {
    all.push_back(fmt::format(
        "incomplete: {} did not finish MPI_Finalize; a call in progress counts up to the last known time",
        name_ranks(survey.unfinished_ranks)));
  }
  for (std::string& loss : losses_of(survey.summary)) all.push_back(std::move(loss));
  return all;
}

}  // namespace

const RankTime& Survey::time_of(int rank) const {
  return *std::partition_point(ranks.begin(), ranks.end(),
                               [&](const RankTime& time) { return time.rank < rank; });
}

Survey survey_of(Run& run, std::size_t top_links) {
  Survey survey(run.world_size(), top_links);
  SummaryBuilder builder;
  run.for_each_rank([&](const RankData& rank) {
    add_sites(survey, builder, rank, run.symbols());
    survey.ranks.push_back({rank.rank, rank.time.seconds(rank.measured),
                            rank.time.seconds(rank.time_in_mpi()), rank.seconds_without_cpu});
    survey.metadata.add(rank);
    survey.traffic.add(rank);
    survey.samples.add(rank, run.symbols(), builder.index());
    if (trace::is_traced(rank)) ++survey.traced_ranks;
    if (!rank.finalized) survey.unfinished_ranks.push_back(rank.rank);
  });
  survey.summary = builder.summary();
  survey.index = std::move(builder.index());
  survey.missing_ranks = run.missing_ranks();
  survey.notes = notes_on(survey);
  for (std::string& caveat : run.caveats()) survey.notes.push_back(std::move(caveat));
  if (!survey.samples.empty()) {
    SampleProfile slowest;
    slowest.add(run.read_rank(survey.summary.compute.rank_with_most), run.symbols(), survey.index);
    survey.slowest_rank_samples = contrast(slowest, survey.samples);
  }
  return survey;
}

}  // namespace taushim
