#include <fmt/format.h>

#include <algorithm>

#include "core/tau/names.hpp"
#include "core/tau/profile.hpp"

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
    bool is_outermost = true;
    for (const SiteData* outer = parent_of(site); outer != nullptr; outer = parent_of(*outer)) {
      is_outermost &= outer->timer != site.timer;
    }
    const std::string name = timer_name(site);
    add_timer(name, site.group, site, is_outermost);
    const std::string path = options_.callpath_depth == 0 ? "" : path_to(site, options_.callpath_depth - 1);
    if (!path.empty()) add_timer(path + name, "TAU_CALLPATH|" + site.group, site, true);
    if (!options_.call_sites) return;
    const std::string site_name = call_site_name(site, symbols_);
    add_timer(site_name, "TAU_CALLSITE | " + site.group, site, is_outermost);
    if (!path.empty()) add_timer(path + site_name, "TAU_CALLSITE | TAU_CALLPATH", site, true);
  }

  void add_events(const SiteData& site) {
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

  Profile take() {
    // A cancelled message can leave none, or fewer than none where another thread sent it.
    std::erase_if(profile_.events,
                  [](auto& event) { return static_cast<std::int64_t>(event.second.count) <= 0; });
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

  void add_timer(const std::string& name, std::string group, const SiteData& site, bool adds_inclusive) {
    TimerRow& row = profile_.timers[name];
    row.group = std::move(group);
    row.calls += site.calls;
    row.child_calls += site.child_calls;
    row.exclusive_microseconds += rank_.time.seconds(site.exclusive) * 1e6;
    if (adds_inclusive) row.inclusive_microseconds += rank_.time.seconds(site.inclusive) * 1e6;
  }

  void add_event(std::string_view name, const format::Moments& bytes) {
    if (bytes.count != 0) profile_.events[std::string(name)].merge(bytes);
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
  Profile profile_;
};

}  // namespace

RowOptions row_options(const Settings& settings) {
  return {settings.callpath ? settings.callpath_depth : 0, settings.callsite, settings.track_message,
          settings.comm_matrix};
}

Profile profile_of(const RankData& rank, std::uint32_t thread, const SymbolTable& symbols,
                   const RowOptions& options) {
  RowBuilder rows(rank, symbols, options);
  rows.add_root(thread);
  for (const auto& [id, site] : rank.sites) {
    if (site.thread != thread) continue;
    rows.add_timers(site);
    rows.add_events(site);
  }
  return rows.take();
}

std::array<double, 5> event_columns(const format::Moments& event) {
  const auto samples = static_cast<double>(event.count);
  return {samples, static_cast<double>(event.most), static_cast<double>(event.least),
          static_cast<double>(event.sum) / samples, static_cast<double>(event.sum_of_squares)};
}

}  // namespace taushim::tau
