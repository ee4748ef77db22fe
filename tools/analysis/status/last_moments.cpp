#include "tools/analysis/status/last_moments.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace taushim::status {
namespace {

// Handlers may take this long to print a backtrace.
constexpr double kSurvivedSeconds = 60;

// Of an open site, only the mean of its earlier calls is known.
double longest_call_of(const RankData& data) {
  Ticks longest = 0;
  for (const auto& [id, site] : data.sites) {
    if (!site.is_mpi || !data.is_in_run(site)) continue;
    const Ticks open =
        site.open_since == 0 ? 0 : data.last_known - std::min(data.last_known, site.open_since);
    const Ticks mean =
        (site.inclusive - std::min(site.inclusive, open)) / std::max<std::uint64_t>(site.calls - 1, 1);
    longest = std::max(longest, site.longest > open ? site.longest : mean);
  }
  return data.time.seconds(longest);
}

bool works_between_polls(const RankData& data) {
  if (data.intervals.empty()) return true;
  const IntervalData& last = data.intervals.back();
  return !(value_of(last.metrics, metrics::kComputeSeconds) < data.time.seconds(last.end - last.start) / 2);
}

Limits limits_of(const RankData& data) {
  const auto number = [&](const char* key) { return number_after(data.metadata_value(key), "").value_or(0); };
  return {known_or_zero(data.recorded_metrics, metrics::kMemoryLimitBytes),
          known_or_zero(data.recorded_metrics, metrics::kAddressSpaceLimitBytes), number("Limit on CPU Time"),
          number("Allocation End"), number("Allocated Seconds")};
}

void add_end_of_life(RankState& rank, const RankData& data) {
  const format::Vitals& vitals = rank.vitals = data.vitals;
  const bool has_vitals = data.process.is_mapped != 0 && vitals.seen != 0;
  rank.resolution = (has_vitals ? vitals.pause_ms : data.process.beat_ms) / 1e3;
  // A program may handle a fault and go on, as a virtual machine does.
  const bool has_survived =
      vitals.departure == format::Departure::signal &&
      (data.time.seconds(data.last_known - vitals.departed) > kSurvivedSeconds ||
       (data.threads.size() == 1 && std::ranges::any_of(data.sites, [&](const auto& site) {
          return site.second.last_left > vitals.departed &&
                 kind_of_call(site.second.timer).mode == CallMode::blocks;
        })));
  if (vitals.departure != format::Departure::none && !has_survived)
    rank.departure = {vitals.departure, vitals.code, epoch_seconds(data, vitals.departed)};
  if (const double status = value_of(data.recorded_metrics, metrics::kExitStatus); status > 0 && status < 256)
    rank.exit_status = static_cast<int>(status);
  rank.limits = limits_of(data);
  rank.cpu_seconds = known_or_zero(data.recorded_metrics, metrics::kCpuSeconds);
  rank.has_hydra = data.metadata_value("Launcher") == "Hydra";
  rank.is_python = std::ranges::any_of(data.sites, [](const auto& site) {
    return !site.second.frames.empty() && site.second.frames.front().kind == FrameKind::interpreted;
  });
}

// False for a stack from before the thread entered or left its latest call.
bool is_current(const StackData& stack, const ThreadState& thread, Ticks end_of_last_call) {
  if (!stack.is(format::Stack::in_mpi))
    return thread.activity == Activity::computing && stack.seen > end_of_last_call;
  return thread.activity != Activity::computing && !stack.frames.empty() &&
         stack.frames[0].first == thread.address &&
         (thread.activity == Activity::polling || stack.seen > end_of_last_call);
}

void add_stacks(RankState& rank, const RankData& data, StackNames& names) {
  for (const StackData& stack : data.stacks) {
    const auto thread = std::ranges::find(rank.threads, stack.kernel_id, [&](const ThreadState& each) {
      return each.thread < data.threads.size() ? data.threads[each.thread].kernel_id : 0;
    });
    const bool is_known = thread != rank.threads.end();
    const Ticks last_call = is_known && thread->site != 0 ? data.sites.at(thread->site).last_left : 0;
    // Frames are steady if they have been there for half of the time since the thread's last call.
    const Ticks since = std::min(std::max(stack.since, last_call), stack.seen);
    const StackState state = names.add(data, stack, since + (stack.seen - since) / 2);
    if (stack.is(format::Stack::departing)) {
      if (rank.departure) rank.departure->stack = state;
    } else if (!is_known) {
      rank.other_threads.push_back(state);
    } else if (is_current(stack, *thread, last_call)) {
      thread->stack = state;
    }
  }
}

}  // namespace

void add_last_moments(RankState& rank, const RankData& data, StackNames& names) {
  rank.works_between_polls = works_between_polls(data);
  rank.began = epoch_seconds(data, data.init_end);
  rank.longest_call = longest_call_of(data);
  add_end_of_life(rank, data);
  add_stacks(rank, data, names);
}

}  // namespace taushim::status
