#include <fmt/format.h>

#include <algorithm>

#include "core/format/tau/names.hpp"
#include "core/format/tau/profile.hpp"

namespace taushim::tau {
namespace {

using format::Channel;

class RowBuilder {
 public:
  RowBuilder(const RankData& rank, const SymbolTable& symbols, const RowOptions& options)
      : rank_(rank), symbols_(symbols), options_(options) {}

  void add_root(std::uint32_t thread) {
    const Ticks lifetime = rank_.threads.at(thread).end - rank_.threads[thread].start;
    SiteData root{.calls = 1, .inclusive = lifetime, .exclusive = lifetime};
    for (const auto& [id, site] : rank_.sites) {
      if (site.thread != thread || site.parent != 0) continue;
      root.exclusive -= std::min(root.exclusive, site.inclusive);
      root.child_calls += site.calls;
    }
    add_timer(std::string(kRootTimer), std::string(kRootGroup), root, true);
  }

  void add_timers(const SiteData& site) {
    if (site.calls == 0) return;
    // As in TAU, a timer inside itself adds inclusive time at its outermost level only.
    const bool is_outermost = !rank_.is_inside_itself(site);
    const std::string name = timer_name(site);
    add_timer(name, site.group, site, is_outermost);
    const std::string path = options_.callpath_depth == 0 ? "" : path_to(site, options_.callpath_depth - 1);
    if (!path.empty())
      add_timer(path + name, "TAU_CALLPATH|" + site.group.substr(0, site.group.find('|')), site, true);
    if (!options_.call_sites || site.frames.empty()) return;
    const std::string site_name = call_site_name(site, symbols_);
    add_timer(site_name, "TAU_CALLSITE | " + site.group, site, is_outermost);
    if (!path.empty()) add_timer(path + site_name, "TAU_CALLSITE | TAU_CALLPATH", site, true);
  }

  void add_events(const SiteData& site) {
    if (!site.is_mpi) return;
    if (const auto name = collective_event_name(site.timer))
      add_event(*name, site.bytes(Channel::tau_collective));
    if (options_.messages) {
      add_event(kSentToAll, site.bytes(Channel::message_sent));
      add_event(kReceivedFromAll, site.bytes(Channel::message_received));
      add_context_event(kReceivedInWait, site, site.bytes(Channel::received_in_wait));
    }
    if (!options_.matrix) return;
    for (const auto& [peer, bytes] : site.sent_to) {
      add_context_event(fmt::format("Message size sent to node {}", peer), site, bytes);
    }
  }

  void add_user_event(const EventData& event) {
    const format::Event& values = event.values;
    if (values.count == 0) return;
    std::string name = safe_name(event.name);
    if (values.context != 0) name += " : " + stack_of(values.context - 1);
    profile_.events[name] = {static_cast<double>(values.count), values.sum, values.sum_of_squares,
                             values.least, values.most};
  }

  void add_samples(const SampleData& samples) {
    if (samples.count == 0 || samples.frames.empty()) return;
    const std::string timer =
        samples.site == 0 ? std::string(kRootTimer) : timer_name(rank_.sites.at(samples.site));
    const std::string context = "[CONTEXT] " + timer;
    const std::string leaf = sample_name(samples.frames.front(), symbols_);
    const auto add = [&](const std::string& name, const char* group, bool is_leaf) {
      const double microseconds = static_cast<double>(samples.count) * rank_.sample_seconds * 1e6;
      TimerRow& row = profile_.timers[name];
      row.group = group;
      row.calls += samples.count;
      row.inclusive_microseconds += microseconds;
      if (is_leaf) row.exclusive_microseconds += microseconds;
    };
    add(context, "TAU_SAMPLE_CONTEXT", false);
    add(leaf, "TAU_SAMPLE", true);
    add(fmt::format("{} => {}", timer, context), "TAU_SAMPLE_CONTEXT|TAU_CALLPATH", false);
    add(fmt::format("{} => {} => {}", timer, context, leaf), "TAU_SAMPLE|TAU_CALLPATH", true);
  }

  void add_metrics() {
    for (const auto& [name, metric] : metrics_of(rank_)) {
      const double value = metric.value;
      if (metrics::shown(name) == Shown::everywhere)
        profile_.events[safe_name(name)] = {1, value, value * value, value, value};
    }
    // As metadata, since scripts that read TAU's profiles expect the events that TAU has.
    for (const auto& [name, metric] : rank_.recorded_metrics) {
      if (metrics::shown(name) == Shown::as_column)
        profile_.attributes["taushim " + name] =
            fmt::format("{:.{}f}", metric.value, metric.unit == Unit::seconds ? 6 : 0);
    }
  }

  Profile take() {
    for (const auto& [name, bytes] : sizes_) {
      // After cancellations the count may be zero, or negative if another thread sent the message.
      if (static_cast<std::int64_t>(bytes.count) <= 0) continue;
      profile_.events[name] = {static_cast<double>(bytes.count), static_cast<double>(bytes.sum),
                               static_cast<double>(bytes.sum_of_squares), static_cast<double>(bytes.least),
                               static_cast<double>(bytes.most)};
    }
    return std::move(profile_);
  }

 private:
  [[nodiscard]] const SiteData* parent_of(const SiteData& site) const {
    return site.parent == 0 ? nullptr : &rank_.sites.at(site.parent);
  }

  // Up to `depth` timers around `site`, outermost first, each followed by an arrow.
  [[nodiscard]] std::string path_to(const SiteData& site, std::size_t depth) const {
    std::string path;
    for (const SiteData* outer = parent_of(site); depth != 0; outer = parent_of(*outer), --depth) {
      if (outer == nullptr) return fmt::format("{} => {}", kRootTimer, path);
      path.insert(0, timer_name(*outer) + " => ");
    }
    return path;
  }

  // The timers down to a site, without the root unless nothing else runs.
  [[nodiscard]] std::string stack_of(std::uint32_t id) const {
    if (id == 0) return std::string(kRootTimer);
    const SiteData& site = rank_.sites.at(id);
    return path_to(site, SIZE_MAX).substr(kRootTimer.size() + std::string_view(" => ").size()) +
           timer_name(site);
  }

  void add_timer(const std::string& name, std::string group, const SiteData& site, bool adds_inclusive) {
    TimerRow& row = profile_.timers[name];
    row.group = std::move(group);
    row.calls += site.calls;
    row.child_calls += site.child_calls;
    row.exclusive_microseconds += rank_.time.seconds(site.exclusive) * 1e6;
    if (adds_inclusive) row.inclusive_microseconds += rank_.time.seconds(site.inclusive) * 1e6;
  }

  void add_event(std::string_view name, const format::Moments& bytes) {
    if (bytes.count != 0) sizes_[std::string(name)].merge(bytes);
  }

  // The root stays in the path: ParaProf's matrix counts a context without an arrow twice.
  void add_context_event(std::string_view name, const SiteData& site, const format::Moments& bytes) {
    if (bytes.count == 0) return;
    add_event(name, bytes);
    add_event(fmt::format("{} : {}{}", name, path_to(site, SIZE_MAX), timer_name(site)), bytes);
  }

  const RankData& rank_;
  const SymbolTable& symbols_;
  const RowOptions& options_;
  std::map<std::string, format::Moments> sizes_;
  Profile profile_;
};

}  // namespace

RowOptions row_options(const Settings& settings) {
  return {settings.callpath ? settings.callpath_depth : 0, settings.callsite, settings.track_message,
          settings.comm_matrix, settings.sampling};
}

Profile profile_of(const RankData& rank, std::uint32_t thread, const SymbolTable& symbols,
                   const RowOptions& options) {
  RowBuilder rows(rank, symbols, options);
  rows.add_root(thread);
  if (thread == 0) rows.add_metrics();
  for (const auto& [id, site] : rank.sites) {
    if (site.thread != thread) continue;
    rows.add_timers(site);
    rows.add_events(site);
  }
  for (const EventData& event : rank.events) {
    if (event.values.thread == thread) rows.add_user_event(event);
  }
  for (const SampleData& samples : rank.samples) {
    if (options.samples && samples.thread == thread) rows.add_samples(samples);
  }
  return rows.take();
}

std::array<double, 5> event_columns(const EventRow& event) {
  return {event.count, event.most, event.least, event.sum / event.count, event.sum_of_squares};
}

}  // namespace taushim::tau
