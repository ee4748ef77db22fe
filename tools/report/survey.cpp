#include "core/base/text.hpp"
#include "core/summary/summary_text.hpp"
#include "tools/report/report.hpp"

namespace taushim {
namespace {

std::string name_ranks(const std::vector<int>& ranks) {
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", number_ranges(ranks));
}

}  // namespace

Survey::Survey(Run& run) : missing_ranks(run.missing_ranks()) {
  run.for_each_rank([&](const RankData& rank) {
    summary.merge(JobSummary::of(rank, run.symbols()));
    metadata.add(rank);
    if (!rank.finalized) unfinished_ranks.push_back(rank.rank);
  });
}

std::vector<std::string> Survey::notes() const {
  std::vector<std::string> all;
  if (!missing_ranks.empty()) {
    all.push_back(fmt::format(
        "incomplete: no data from {}, which lacked the shim, could not write, or ended inside MPI_Init",
        name_ranks(missing_ranks)));
  }
  if (!unfinished_ranks.empty()) {
    all.push_back(fmt::format(
        "incomplete: {} did not finish MPI_Finalize; a call in progress counts up to the last known time",
        name_ranks(unfinished_ranks)));
  }
  for (std::string& loss : losses_of(summary)) all.push_back(std::move(loss));
  return all;
}

}  // namespace taushim
