#include "tools/analysis/timeline/trace_detail.hpp"

#include <algorithm>
#include <set>

#include "tools/analysis/trace/run_trace.hpp"
#include "tools/analysis/trace/timeline.hpp"

namespace taushim {
namespace {

constexpr std::size_t kMostZooms = 5;
constexpr std::size_t kMostZoomRanks = 8;
constexpr std::size_t kMostZoomCalls = 1500;
constexpr std::size_t kMostTimerDepths = 3;
/// Gaps and spans below this share of the run would not show.
constexpr double kFinestShare = 1.0 / 1500;

// The ranks that a zoom shows: the late rank, some that wait for it, and then its neighbours.
std::vector<int> ranks_around(const WaitGroup& group, const std::vector<int>& all) {
  std::set<int> ranks = {group.late_rank};
  const auto take = [&](auto first, auto last, std::size_t most) {
    for (; first != last && ranks.size() < most; ++first) ranks.insert(*first);
  };
  const auto nearest = [&](const std::vector<int>& list) {
    const auto at = std::ranges::lower_bound(list, group.late_rank);
    return at - std::min<std::ptrdiff_t>(at - list.begin(), kMostZoomRanks / 2 - 1);
  };
  take(nearest(group.ranks), group.ranks.end(), kMostZoomRanks - 2);
  take(nearest(all), all.end(), kMostZoomRanks);
  take(all.begin(), all.end(), kMostZoomRanks);
  std::erase_if(ranks, [&](int rank) { return !std::ranges::binary_search(all, rank); });
  return {ranks.begin(), ranks.end()};
}

class DetailReader {
 public:
  DetailReader(const trace::Trace& trace, SiteIndex& index, double run_seconds, TraceDetail& detail)
      : trace_(trace),
        detail_(detail),
        finest_(run_seconds * kFinestShare),
        origin_(trace.processes.begin()->second.init_end) {
    for (const trace::Site& site : trace.sites)
      sites_.push_back(site.is_mpi ? index.site_id(CallSite{site.name, site.place}) : kNoSite);
    detail.timer_rank = trace.locations.front().rank;
  }

  void find_longest_calls() {
    for_each_event([&](const trace::Event& event, const TraceDetail::Call& call) {
      if (event.at.location == 0) add_timer(event, call);
      if (event.kind != trace::Kind::leave) return;
      for (TraceDetail::Zoom& zoom : detail_.zooms) {
        if (call.site == zoom.longest.site && call.seconds() > zoom.longest.seconds() &&
            shows(zoom, call.rank))
          zoom.longest = call;
      }
    });
    std::erase_if(detail_.zooms, [](const TraceDetail::Zoom& zoom) { return zoom.longest.seconds() <= 0; });
    for (TraceDetail::Zoom& zoom : detail_.zooms) {
      zoom.from = std::max(0.0, zoom.longest.start - 1.5 * zoom.longest.seconds());
      zoom.until = zoom.longest.end + 0.5 * zoom.longest.seconds();
    }
    for (std::size_t depth = 0; depth < kMostTimerDepths; ++depth) end_span(depth);
  }

  void collect_surroundings() {
    if (detail_.zooms.empty()) return;
    for_each_event([&](const trace::Event& event, const TraceDetail::Call& call) {
      for (TraceDetail::Zoom& zoom : detail_.zooms) {
        if (call.end < zoom.from || !shows(zoom, call.rank)) continue;
        if (event.kind == trace::Kind::leave && call.site != kNoSite && call.start <= zoom.until)
          add_call(zoom, call);
        if (event.kind != trace::Kind::receive || !event.partner.is_known()) continue;
        const TraceDetail::Message message{trace_.rank_of(event.partner), call.rank,
                                           seconds_at(event.partner.time), call.end, event.received};
        if (shows(zoom, message.sender) && message.sent <= zoom.until)
          add_message(zoom, message, call.seconds());
      }
    });
  }

 private:
  static bool shows(const TraceDetail::Zoom& zoom, int rank) {
    return std::ranges::binary_search(zoom.ranks, rank);
  }
  static bool is_longer(const TraceDetail::Call& a, const TraceDetail::Call& b) {
    return a.seconds() > b.seconds();
  }

  // The calls are a heap with the shortest in front.
  static void add_call(TraceDetail::Zoom& zoom, const TraceDetail::Call& call) {
    zoom.calls.push_back(call);
    std::push_heap(zoom.calls.begin(), zoom.calls.end(), is_longer);
    if (zoom.calls.size() <= kMostZoomCalls) return;
    std::pop_heap(zoom.calls.begin(), zoom.calls.end(), is_longer);
    zoom.calls.pop_back();
    ++zoom.calls_left_out;
  }

  // Messages that end a long call have a higher limit, so that a flood of others cannot crowd them out.
  static void add_message(TraceDetail::Zoom& zoom, const TraceDetail::Message& message, double waited) {
    const bool ends_long_call = waited > zoom.longest.seconds() / 100;
    if (zoom.messages.size() < (ends_long_call ? 2 : 1) * kMostZoomCalls) zoom.messages.push_back(message);
  }

  void for_each_event(const std::function<void(const trace::Event&, const TraceDetail::Call&)>& visit) const {
    trace::Timeline timeline(trace_);
    while (const trace::Event* event = timeline.next()) {
      visit(*event, {trace_.rank_of(event->at), sites_[event->at.site], seconds_at(event->at.entered),
                     seconds_at(event->at.time)});
    }
  }

  [[nodiscard]] double seconds_at(trace::Nanoseconds time) const {
    return static_cast<double>(time - std::min(time, origin_)) / 1e9;
  }

  void add_timer(const trace::Event& event, const TraceDetail::Call& call) {
    const trace::Site& site = trace_.sites[event.at.site];
    if (event.kind == trace::Kind::enter && site.name == "MPI_Pcontrol") {
      if (detail_.marks.empty() || call.start > detail_.marks.back() + finest_)
        detail_.marks.push_back(call.start);
    }
    if (site.is_mpi || event.at.site == 0) return;
    if (event.kind == trace::Kind::enter) ++depth_;
    if (event.kind != trace::Kind::leave || --depth_ >= kMostTimerDepths) return;
    OpenSpan& span = open_[depth_];
    const bool is_same = span.seconds.size() == 1 && span.seconds.contains(site.name);
    const bool is_too_thin = span.end - span.start < finest_ && call.seconds() < finest_;
    if (call.start > span.end + finest_ || !(is_same || is_too_thin)) end_span(depth_);
    if (span.seconds.empty()) span.start = call.start;
    span.end = call.end;
    span.seconds[site.name] += call.seconds();
  }

  // If timers alternate too fast to draw, their common span gets the name of the one with the most time.
  void end_span(std::size_t depth) {
    OpenSpan& span = open_[depth];
    if (span.seconds.empty()) return;
    const auto most =
        std::ranges::max_element(span.seconds, {}, [](const auto& entry) { return entry.second; });
    detail_.timers.push_back({most->first, depth, span.start, span.end});
    span.seconds.clear();
  }

  struct OpenSpan {
    double start = 0;
    double end = 0;
    std::map<std::string, double> seconds;
  };

  const trace::Trace& trace_;
  TraceDetail& detail_;
  double finest_;
  trace::Nanoseconds origin_;
  /// Maps the trace's site numbers to the survey's.
  std::vector<std::uint32_t> sites_;
  std::size_t depth_ = 0;
  std::array<OpenSpan, kMostTimerDepths> open_;
};

}  // namespace

TraceDetail trace_detail_of(Report& report) {
  TraceDetail detail;
  if (report.trace_use.outcome != TraceUse::Outcome::used) return detail;
  const std::vector<int>& all = report.run.ranks();
  std::set<int> ranks = {all.front()};
  for (const WaitGroup& group : group_waits(report.waits.waits, report.survey.summary)) {
    const auto has_site = [&](const TraceDetail::Zoom& zoom) { return zoom.longest.site == group.site; };
    if (detail.zooms.size() == kMostZooms || std::ranges::any_of(detail.zooms, has_site)) continue;
    detail.zooms.push_back({.longest = {.site = group.site}, .ranks = ranks_around(group, all)});
    ranks.insert(detail.zooms.back().ranks.begin(), detail.zooms.back().ranks.end());
  }
  const trace::Trace trace = trace::trace_of(report.run, {ranks.begin(), ranks.end()});
  if (trace.locations.empty()) return {};
  DetailReader reader(trace, report.survey.index, report.survey.summary.measured().most, detail);
  reader.find_longest_calls();
  reader.collect_surroundings();
  return detail;
}

}  // namespace taushim
