#include "core/format/rank_data.hpp"

#include <algorithm>

namespace taushim {

using format::Channel;

format::Moments SiteData::bytes(Channel channel) const {
  const auto found = sizes.find(channel);
  return found == sizes.end() ? format::Moments{} : found->second.bytes;
}

std::uint64_t SiteData::bytes_sent() const {
  return bytes(Channel::message_sent).sum + bytes(Channel::bulk_sent).sum;
}

std::uint64_t SiteData::bytes_received() const {
  return bytes(Channel::message_received).sum + bytes(Channel::bulk_received).sum;
}

bool RankData::is_in_run(const SiteData& site) const {
  for (std::uint32_t outer = site.parent; outer != 0; outer = sites.at(outer).parent) {
    if (starts_or_ends_mpi(sites.at(outer).timer)) return false;
  }
  const bool ended_before = site.open_since == 0 && site.last_left != 0 && site.last_left <= init_end;
  return !ended_before && !starts_or_ends_mpi(site.timer);
}

bool RankData::is_outermost_mpi(const SiteData& site) const {
  for (std::uint32_t outer = site.parent; outer != 0; outer = sites.at(outer).parent) {
    if (sites.at(outer).communicates()) return false;
  }
  return site.communicates();
}

std::vector<Ticks> RankData::time_in_mpi_by_thread() const {
  std::vector<Ticks> inside(threads.size()), outside(threads.size());
  for (const auto& [id, site] : sites) {
    if (is_outermost_mpi(site) && site.timer != "MPI_Finalize")
      (is_in_run(site) ? inside : outside)[site.thread] += site.inclusive;
  }
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    // Subtract time before the run that was spent at sites which the run then used again.
    const Ticks before = threads[thread].in_calls_before_init_end;
    const Ticks early_part = before - std::min(before, outside[thread]);
    inside[thread] = std::min(inside[thread] - std::min(inside[thread], early_part), measured);
  }
  return inside;
}

// Over half of a listener's time in MPI is certain to overlap the main thread's work. A thread that
// computes too loses that time all the same, so where there may be one, a listener must also spend long in
// MPI.
void RankData::find_listeners() {
  const double busy = value_of(recorded_metrics, metrics::kMainBusySeconds);
  if (threads.size() == 1 || !(busy > 0)) return;
  const double idle = time.seconds(measured) - busy;
  const std::vector<Ticks> in_mpi = time_in_mpi_by_thread();
  const double least = value_of(recorded_metrics, metrics::kComputeThreads) == 1 ? busy / 10 : busy / 2;
  for (std::size_t id = 1; id < in_mpi.size(); ++id) {
    const double seconds = time.seconds(in_mpi[id]);
    threads[id].is_listener = seconds > 2 * idle && seconds > least;
  }
}

Ticks RankData::time_in_mpi() const {
  Ticks most = 0;
  for (std::size_t thread = 0; const Ticks ticks : time_in_mpi_by_thread())
    most = threads[thread++].is_listener ? most : std::max(most, ticks);
  return most;
}

std::string_view RankData::mpi_call_of(const SampleData& sample) const {
  const SiteData* const site = sample.site == 0 ? nullptr : &sites.at(sample.site);
  if (site != nullptr && site->is_mpi) return site->timer;
  return sample.is(format::Samples::in_mpi) ? "MPI" : "";
}

std::string_view RankData::metadata_value(const std::string& key) const {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::string_view() : found->second;
}

std::set<Frame> RankData::frames_of_sites() const {
  std::set<Frame> all;
  for (const auto& [id, site] : sites) all.insert(site.frames.begin(), site.frames.end());
  return all;
}

std::set<Frame> RankData::frames() const {
  std::set<Frame> all = frames_of_sites();
  for (const SampleData& sample : samples) all.insert(sample.frames.begin(), sample.frames.end());
  for (const CallerData& caller : callers) all.insert(caller.frame);
  return all;
}

std::map<int, format::Moments> RankData::sent_to() const {
  std::map<int, format::Moments> row;
  for (const auto& [id, site] : sites) {
    for (const auto& [peer, bytes] : site.sent_to) row[peer].merge(bytes);
  }
  std::erase_if(row, [](auto& cell) { return cell.second.count == 0; });  // All were cancelled.
  return row;
}

std::vector<IntervalData> intervals_of(const RankData& rank) {
  std::vector<IntervalData> intervals = rank.intervals;
  IntervalData rest{.start = intervals.empty() ? rank.init_end : intervals.back().end,
                    .end = rank.finalize_begin != 0 ? rank.finalize_begin : rank.last_known};
  if (!intervals.empty() && rest.end <= rest.start) return intervals;
  // Data read from TAU's profiles has the run's length but no timestamps.
  if (rank.init_end == 0) rest.end = rank.measured;
  rest.metrics = metrics_over_time(rank);
  for (const IntervalData& earlier : intervals) subtract_sums(rest.metrics, earlier.metrics);
  intervals.push_back(std::move(rest));
  return intervals;
}

Metadata restore_metadata(const RankData& rank, const RankData& rank_zero) {
  Metadata full = rank.metadata;
  if (!rank.inherits_metadata) return full;
  // Rank 0 has used MPI again since the merge, and no longer marks what was shared.
  if (rank_zero.shared_keys.empty()) full.insert(rank_zero.metadata.begin(), rank_zero.metadata.end());
  for (const std::string& key : rank_zero.shared_keys) full.emplace(key, rank_zero.metadata.at(key));
  return full;
}

bool RankData::is_inside_itself(const SiteData& site) const {
  for (std::uint32_t outer = site.parent; outer != 0; outer = sites.at(outer).parent) {
    if (sites.at(outer).timer == site.timer) return true;
  }
  return false;
}

}  // namespace taushim
