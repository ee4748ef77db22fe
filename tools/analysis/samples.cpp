#include "tools/analysis/samples.hpp"

#include <algorithm>

namespace taushim {
namespace {

// Addresses without a symbol are one entry for each module, or they would drown the named ones.
std::string function_name(const Place& place) {
  if (place.caller != place.address) return std::string(without_parameters(place.caller));
  const std::size_t plus = place.address.rfind('+');
  return plus == std::string::npos ? "[unknown]" : "[" + place.address.substr(0, plus) + "]";
}

}  // namespace

std::string_view mpi_call_of(const RankData& rank, const SampleData& sample) {
  if (sample.site == 0) return {};
  const SiteData& site = rank.sites.at(sample.site);
  return site.is_mpi ? std::string_view(site.timer) : std::string_view();
}

std::uint32_t SampleProfile::name_at(std::uint32_t place, const SiteIndex& index) {
  const auto [entry, is_new] = name_by_place_.try_emplace(place);
  if (is_new) entry->second = names_.id_of(function_name(index.place(place)));
  return entry->second;
}

std::uint32_t SampleProfile::child_of(std::uint32_t parent, std::uint32_t name, bool is_mpi, double seconds) {
  const auto [entry, is_new] =
      children_.try_emplace({parent, name}, static_cast<std::uint32_t>(tree_.size()));
  if (is_new) tree_.push_back({parent, name, is_mpi, 0});
  tree_[entry->second].seconds += seconds;
  return entry->second;
}

void SampleProfile::add(const RankData& rank, const SymbolTable& symbols, SiteIndex& index) {
  if (rank.sample_seconds == 0) return;
  ++ranks;
  if (tree_.empty()) tree_.push_back({0, names_.id_of("all"), false, 0});
  for (const SampleData& sample : rank.samples) {
    const std::string_view call = mpi_call_of(rank, sample);
    if (starts_or_ends_mpi(call)) continue;
    const double seconds = static_cast<double>(sample.count) * rank.sample_seconds;
    samples += sample.count;
    tree_[0].seconds += seconds;
    std::uint32_t node = 0;
    for (std::size_t frame = sample.frames.size(); frame-- != 0;) {
      node = child_of(node, name_at(index.place_id(sample.frames[frame], symbols), index), false, seconds);
    }
    if (!call.empty()) {
      child_of(node, names_.id_of(std::string(call)), true, seconds);
      continue;
    }
    const std::uint32_t place = index.place_id(sample.frames.empty() ? Frame() : sample.frames[0], symbols);
    name_at(place, index);
    seconds_by_place_[place] += seconds;
    seconds_outside_mpi += seconds;
  }
}

std::map<std::string, double> SampleProfile::functions() const {
  std::map<std::string, double> sums;
  for (const auto& [place, seconds] : seconds_by_place_) sums[names_[name_by_place_.at(place)]] += seconds;
  return sums;
}

std::map<Place, double> SampleProfile::lines(const SiteIndex& index) const {
  std::map<Place, double> sums;
  for (const auto& [place, seconds] : seconds_by_place_) {
    if (index.place(place).line != 0) sums[index.place(place)] += seconds;
  }
  return sums;
}

std::vector<SampleContrast> contrast(const SampleProfile& slowest, const SampleProfile& job) {
  std::vector<SampleContrast> rows;
  if (job.ranks < 2) return rows;
  auto everywhere = job.functions();
  for (const auto& [function, seconds] : slowest.functions()) {
    const double others = std::max(0.0, everywhere[function] - seconds) / (job.ranks - 1);
    if (seconds > others) rows.push_back({function, seconds, others});
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](auto& a, auto& b) { return a.slowest - a.others > b.slowest - b.others; });
  return rows;
}

}  // namespace taushim
