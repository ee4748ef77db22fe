#include "tools/analysis/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "tools/analysis/efficiency.hpp"

namespace taushim {
namespace {

Usage usage_of(const CallTotals& totals, int ranks) {
  return {totals.seconds.mean_of(ranks), totals.calls, totals.bytes_sent, totals.time_is_estimated};
}

Usage usage_of(const TimerTotals& totals, int ranks) {
  return {totals.exclusive.mean_of(ranks), totals.calls};
}

std::vector<UsageChange> largest_first(std::vector<UsageChange> changes) {
  std::stable_sort(changes.begin(), changes.end(), [](auto& x, auto& y) {
    return std::abs(x.seconds_gained()) > std::abs(y.seconds_gained());
  });
  return changes;
}

template <class Map>
std::vector<UsageChange> compare_by_name(const JobSummary& a, const JobSummary& b, Map JobSummary::*list) {
  std::map<std::string, UsageChange> by_name;
  for (const auto& [name, totals] : a.*list) by_name[name].a = usage_of(totals, a.ranks);
  for (const auto& [name, totals] : b.*list) by_name[name].b = usage_of(totals, b.ranks);
  std::vector<UsageChange> changes;
  changes.reserve(by_name.size());
  for (const auto& [name, change] : by_name) changes.push_back({name, change.a, change.b});
  return largest_first(std::move(changes));
}

bool comes_before(const Usage& x, const Usage& y) {
  // Addresses in hexadecimal are in order once their lengths are.
  return std::tuple(x.place.line, x.place.address.size(), x.place.address) <
         std::tuple(y.place.line, y.place.address.size(), y.place.address);
}

// An edit moves lines, so a caller's calls of one function pair in order. If their number has changed, those
// that stayed on their line pair first.
void pair_sites(const std::string& function, std::vector<Usage> a, std::vector<Usage> b,
                std::vector<UsageChange>& changes) {
  std::sort(a.begin(), a.end(), comes_before);
  std::sort(b.begin(), b.end(), comes_before);
  if (a.size() != b.size()) {
    std::erase_if(a, [&](const Usage& old) {
      const auto [same, past] = std::equal_range(b.begin(), b.end(), old, comes_before);
      if (same == past) return false;
      changes.push_back({function, old, *same});
      b.erase(same);
      return true;
    });
  }
  const bool in_order = a.size() == b.size();
  for (std::size_t i = 0; i < a.size(); ++i) changes.push_back({function, a[i], in_order ? b[i] : Usage()});
  for (std::size_t i = 0; !in_order && i < b.size(); ++i) changes.push_back({function, {}, b[i]});
}

std::vector<UsageChange> compare_sites(const JobSummary& a, const JobSummary& b) {
  if (!a.knows_places() || !b.knows_places()) return {};
  // By function and caller. The file is left out, since the second version is often a copy.
  std::map<std::pair<std::string, std::string>, std::array<std::vector<Usage>, 2>> groups;
  for (const std::size_t side : {0, 1}) {
    const JobSummary& summary = side == 0 ? a : b;
    for (const auto& [site, totals] : summary.sites) {
      Usage usage = usage_of(totals, summary.ranks);
      usage.place = site.place;
      groups[{site.function, std::string(without_parameters(site.place.caller))}][side].push_back(
          std::move(usage));
    }
  }
  std::vector<UsageChange> changes;
  for (auto& [key, sides] : groups) pair_sites(key.first, std::move(sides[0]), std::move(sides[1]), changes);
  return largest_first(std::move(changes));
}

std::vector<std::string> distinct(const MetadataView::RanksByValue& values) {
  std::vector<std::string> list;
  list.reserve(values.size());
  for (const auto& [value, ranks] : values) list.push_back(value);
  return list;
}

void compare_metadata(const MetadataView& a, const MetadataView& b, Comparison& comparison) {
  std::set<std::string> keys;
  for (const MetadataView* view : {&a, &b}) {
    for (const auto& [key, values] : view->keys()) keys.insert(key);
  }
  for (const std::string& key : keys) {
    const auto& in_a = a.values_of(key);
    const auto& in_b = b.values_of(key);
    if (always_differs(key) || std::equal(in_a.begin(), in_a.end(), in_b.begin(), in_b.end(),
                                          [](auto& x, auto& y) { return x.first == y.first; }))
      continue;
    const bool is_setting =
        key.starts_with("TAU_") || key.starts_with("TAUSHIM_") || key == "PROFILEDIR" || key == "TRACEDIR";
    (is_setting ? comparison.settings : comparison.metadata).push_back({key, distinct(in_a), distinct(in_b)});
  }
  // TAU's runs and ours each have dozens of keys that the other lacks.
  for (auto* changes : {&comparison.settings, &comparison.metadata}) {
    std::stable_partition(changes->begin(), changes->end(),
                          [](const PairChange& change) { return !change.a.empty() && !change.b.empty(); });
  }
}

double ratio_of(double part, double whole) { return whole > 0 ? part / whole : 1; }

Scaling scaling_of(const JobSummary& a, const JobSummary& b) {
  Scaling scaling{
      ratio_of(a.measured().most, b.measured().most), ratio_of(b.world_size, a.world_size),
      ratio_of(a.compute().mean_of(a.ranks) * a.world_size, b.compute().mean_of(b.ranks) * b.world_size)};
  // The three factors multiply to the speed-up over the ideal one.
  const std::array<std::pair<double, Scaling::Factor>, 3> factors = {
      {{ratio_of(efficiency_of(b).load_balance, efficiency_of(a).load_balance),
        Scaling::Factor::load_balance},
       {ratio_of(efficiency_of(b).communication, efficiency_of(a).communication),
        Scaling::Factor::communication},
       {scaling.computation, Scaling::Factor::computation}}};
  const auto& [least, factor] = *std::min_element(factors.begin(), factors.end());
  if (least < 0.99) scaling.fell_most = factor;
  return scaling;
}

}  // namespace

Comparison compare_runs(const Survey& a, const Survey& b) {
  Comparison comparison{compare_by_name(a.summary, b.summary, &JobSummary::calls),
                        compare_sites(a.summary, b.summary),
                        compare_by_name(a.summary, b.summary, &JobSummary::timers)};
  compare_metadata(a.metadata, b.metadata, comparison);
  if (a.summary.world_size != b.summary.world_size) comparison.scaling = scaling_of(a.summary, b.summary);
  return comparison;
}

std::optional<double> parse_percentage(std::string_view text) {
  text = trim(text);
  if (text.ends_with('%')) text = trim(text.substr(0, text.size() - 1));
  double percentage = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), percentage);
  const bool is_valid =
      error == std::errc() && end == text.end() && std::isfinite(percentage) && percentage >= 0;
  return is_valid ? std::optional(percentage / 100) : std::nullopt;
}

}  // namespace taushim
