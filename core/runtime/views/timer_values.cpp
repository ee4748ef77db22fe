#include "core/runtime/views/timer_values.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace taushim::views {
namespace {

bool is_named(const SiteData& site, std::string_view bare) {
  if (site.is_mpi) return site.timer.size() == bare.size() && upper_case(site.timer) == upper_case(bare);
  return bare_name(site.timer) == bare;
}

// Each thread's innermost open site. This relies on a site's id being above its parent's.
std::vector<const SiteData*> innermost_open_sites(const RankData& rank) {
  std::vector<const SiteData*> sites(rank.threads.size());
  for (const auto& [id, site] : rank.sites) {
    if (site.open_since != 0) sites[site.thread] = &site;
  }
  std::erase(sites, nullptr);
  return sites;
}

}  // namespace

std::string_view bare_name(std::string_view timer) {
  timer = trim(timer);
  return timer.ends_with("()") ? trim(timer.substr(0, timer.size() - 2)) : timer;
}

TimerValues values_of(const RankData& rank, std::string_view timer, std::optional<std::uint32_t> thread) {
  const std::string_view bare = bare_name(timer);
  TimerValues sum;
  for (const auto& [id, site] : rank.sites) {
    if (site.thread != thread.value_or(site.thread) || !is_named(site, bare)) continue;
    sum.exclusive_microseconds += rank.time.seconds(site.exclusive) * 1e6;
    if (!rank.is_inside_itself(site)) sum.inclusive_microseconds += rank.time.seconds(site.inclusive) * 1e6;
    sum.calls += site.calls;
    sum.child_calls += site.child_calls;
  }
  return sum;
}

double earlier_value_of(const RankData& rank, std::string_view view, double seconds_ago) {
  const std::string word = upper_case(view);
  const bool is_builtin = word == "MPI" || word == "COMPUTE";
  double since_then = 0;
  for (const SiteData* site : innermost_open_sites(rank)) {
    const double open = std::min(seconds_ago, rank.time.seconds(rank.last_known - site->open_since));
    if (!is_builtin && is_named(*site, bare_name(view))) since_then += open;
    if (is_builtin && site->communicates()) since_then = std::max(since_then, open);
  }
  if (!is_builtin) return values_of(rank, view).exclusive_microseconds - since_then * 1e6;
  const double in_mpi = rank.time.seconds(rank.time_in_mpi()) - since_then;
  if (word == "MPI") return in_mpi * 1e6;
  const double since_end =
      rank.finalize_begin == 0 ? 0 : rank.time.seconds(rank.last_known - rank.finalize_begin);
  return (rank.time.seconds(rank.measured) - std::max(0.0, seconds_ago - since_end) - in_mpi) * 1e6;
}

}  // namespace taushim::views
