#include "core/summary/thread_activity.hpp"

#include <algorithm>

namespace taushim::status {
namespace {

// A rank that has not polled for this long is computing.
constexpr double kPollGapSeconds = 1;

bool is_poll(const SiteData& site) {
  return site.failed_polls != 0 || kind_of_call(site.timer).mode == CallMode::polls;
}

struct NumberedSite {
  std::uint32_t id = 0;
  const SiteData* data = nullptr;
};

// What one pass over a thread's sites finds.
struct ThreadSites {
  NumberedSite open_call;
  NumberedSite open_timer;
  NumberedSite last_call;
  /// When the last call ended that was neither a failed poll nor a mere query.
  Ticks last_progress = 0;
  std::uint64_t failed_polls = 0;
  std::uint64_t good_polls = 0;

  void add(std::uint32_t id, const SiteData& site) {
    NumberedSite& open = site.is_mpi ? open_call : open_timer;
    if (site.open_since != 0 && (open.id == 0 || site.open_since >= open.data->open_since))
      open = {id, &site};
    if (!site.is_mpi) return;
    if (site.last_left > (last_call.id == 0 ? 0 : last_call.data->last_left)) last_call = {id, &site};
    if (site.failed_polls != 0) {
      failed_polls += site.failed_polls;
      good_polls += site.calls - std::min(site.calls, site.failed_polls + (site.open_since != 0 ? 1 : 0));
      last_progress = std::max(last_progress, site.last_found);
    } else if (kind_of_call(site.timer).operation != CallOperation::none) {
      last_progress = std::max(last_progress, site.last_left);
    }
  }
};

class ActivityReader {
 public:
  ActivityReader(const RankData& data, Ticks now) : data_(data), now_(now) {}

  [[nodiscard]] ThreadActivity finalizing() const {
    ThreadActivity state{.activity = Activity::finalizing};
    for (const auto& [id, site] : data_.sites) {
      if (site.timer == "MPI_Finalize") state.site = id;
    }
    begin(state, data_.finalize_begin != 0 ? data_.finalize_begin : data_.last_known);
    return state;
  }

  [[nodiscard]] ThreadActivity thread(std::uint32_t id, const ThreadSites& sites,
                                      const ThreadActivity* earlier) const {
    const ThreadData& thread = data_.threads[id];
    const auto described = data_.sites.find(thread.waiting.site);
    const SiteData* const waiter = described == data_.sites.end() ? nullptr : &described->second;
    ThreadActivity state{.thread = id,
                         .timer_site = sites.open_timer.id,
                         .failed_polls = sites.failed_polls,
                         .good_polls = sites.good_polls};
    const SiteData* const open = sites.open_call.data;
    const bool is_in_long_call =
        open != nullptr && (!is_poll(*open) || age(open->open_since) > kPollGapSeconds);
    // Most failed polls are only counted, so the last timed one may be long ago.
    state.may_be_polling = !is_in_long_call && waiter != nullptr && waiter->failed_polls != 0;
    const bool has_polled_since = earlier != nullptr && earlier->failed_polls != sites.failed_polls;
    if (state.may_be_polling && (has_polled_since || age(waiter->last_left) <= kPollGapSeconds)) {
      state.activity = Activity::polling;
      state.site = thread.waiting.site;
      const bool has_succeeded_since = earlier != nullptr && earlier->good_polls != sites.good_polls;
      begin(state, has_succeeded_since ? now_ : std::max(thread.start, sites.last_progress));
      if (earlier != nullptr && earlier->since > state.since) {
        state.seconds = std::max(0.0, state.seconds - (earlier->since - state.since));
        state.since = earlier->since;
      }
    } else if (open != nullptr) {
      state.activity = is_poll(*open) ? Activity::polling : Activity::in_call;
      state.site = sites.open_call.id;
      begin(state, open->open_since);
    } else {
      state.site = sites.last_call.id;
      begin(state, state.site != 0 ? sites.last_call.data->last_left : thread.start);
    }
    return state;
  }

 private:
  [[nodiscard]] double age(Ticks ticks) const { return data_.time.seconds(now_ - std::min(now_, ticks)); }

  void begin(ThreadActivity& state, Ticks start) const {
    state.since = static_cast<double>(data_.time.epoch_ns(start)) / 1e9;
    state.seconds = age(start);
  }

  const RankData& data_;
  Ticks now_;
};

}  // namespace

std::vector<ThreadActivity> activities_of(const RankData& data, Ticks now,
                                          std::span<const ThreadActivity> earlier) {
  const ActivityReader reader(data, now);
  if (data.finalized) return {reader.finalizing()};
  std::vector<ThreadSites> sites(data.threads.size());
  for (const auto& [id, site] : data.sites) sites[site.thread].add(id, site);
  std::vector<ThreadActivity> activities;
  for (std::uint32_t id = 0; id < data.threads.size(); ++id) {
    if (data.threads[id].end < data.last_known) continue;
    const auto same =
        std::find_if(earlier.begin(), earlier.end(), [&](auto& each) { return each.thread == id; });
    activities.push_back(reader.thread(id, sites[id], same == earlier.end() ? nullptr : &*same));
  }
  return activities;
}

}  // namespace taushim::status
