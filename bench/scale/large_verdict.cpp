#include "bench/scale/large_verdict.hpp"

#include <chrono>

#include "core/base/output.hpp"
#include "core/format/codec.hpp"
#include "core/format/folder/rank_files.hpp"
#include "core/summary/job_requests.hpp"

namespace taushim {
namespace {

JobSummary summary_of_run(const Path& run) {
  const RankFiles files(run);
  const RankData first = files.read(0, {});
  JobSummary summary;
  for (const int rank : files.ranks()) summary.merge(JobSummary::of(files.read(rank, {}), first.symbols));
  return summary;
}

// The same ranks again, with the next numbers and on hosts of their own.
JobSummary next_ranks(JobSummary summary) {
  const std::map<std::uint32_t, std::string> texts = summary.texts;
  for (RankFacts& rank : summary.facts) {
    const std::string host = fmt::format("{}.{}", texts.at(rank.host), summary.ranks);
    rank.rank += summary.ranks;
    summary.texts[rank.host = key_of_text(host)] = host;
  }
  return summary;
}

}  // namespace

void time_large_verdict(const Path& run, int ranks) {
  using Clock = std::chrono::steady_clock;
  JobSummary summary = summary_of_run(run);
  std::chrono::duration<double> spent{};
  std::size_t bytes = 0;
  // Each level's child has as many ranks as its parent has so far, and the levels come one after another.
  while (summary.ranks < ranks) {
    const JobSummary child = next_ranks(summary);
    const Clock::time_point start = Clock::now();
    const std::string message = encode_value(child);
    summary.merge(decode_value<JobSummary>(message));
    spent += Clock::now() - start;
    bytes += message.size();
  }
  summary.world_size = summary.ranks;
  fmt::print("{} ranks: rank 0 receives {:.1f} MB; encoding, decoding and merging take {:.2f} s\n",
             summary.ranks, static_cast<double>(bytes) / 1e6, spent.count());
  write_file(run / "request", encode_value(SummaryRequest{std::move(summary), run, run, run}));
}

}  // namespace taushim
