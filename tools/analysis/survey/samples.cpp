#include "tools/analysis/survey/samples.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace taushim {

format::Build CodeTraits::build() const {
  return static_cast<format::Build>(std::ranges::max_element(builds) - builds.begin());
}

std::string_view name_of(format::InstructionKind kind) {
  return std::array<std::string_view, 5>{"", "scalar", "vector", "memory", "other"}.at(
      static_cast<std::size_t>(kind));
}

std::string_view name_of(format::Build build) {
  return std::array<std::string_view, 6>{"",          "optimised",      "unoptimised", "looks_unoptimised",
                                         "sanitizer", "run_time_checks"}
      .at(static_cast<std::size_t>(build));
}

SampledCode SampledCode::of(const SampleData& sample, const SymbolTable& symbols) {
  if (sample.frames.empty()) return {};
  const Frame& frame = sample.frames[0];
  // TAU's profiles have frames of this kind for any language.
  if (frame.kind == FrameKind::interpreted)
    return {frame.module.ends_with(".py") || frame.module.starts_with('<') ? "Python" : ""};
  const std::string_view library = file_name(frame.module);
  const auto symbol = symbols.find(frame);
  return symbol == symbols.end() ? SampledCode{library}
                                 : SampledCode{library, symbol->second.instruction, symbol->second.build};
}

// A stripped library names only its exports, so unnamed code gets the name of its nearest named caller.
std::uint32_t SampleProfile::name_at(std::uint32_t path, const PathIndex& paths) {
  const auto [entry, is_new] = name_by_path_.try_emplace(path);
  if (!is_new) return entry->second;
  std::uint32_t named = path;
  while (named != 0 && paths.step(named).place.caller == paths.step(named).place.address)
    named = paths.parent(named);
  std::string name = path == 0 ? Place().function() : paths.function(path);
  if (named != 0 && named != path) name += " under " + paths.function(named);
  return entry->second = names_.id_of(name);
}

std::uint32_t SampleProfile::child_of(std::uint32_t parent, std::uint32_t name, bool is_mpi) {
  const auto [entry, is_new] =
      children_.try_emplace({parent, name}, static_cast<std::uint32_t>(tree_.size()));
  if (is_new) tree_.push_back({parent, name, is_mpi, 0});
  return entry->second;
}

std::uint32_t SampleProfile::node_for(std::uint32_t root, std::uint32_t path, const PathIndex& paths) {
  if (const auto known = by_path_.find({root, path}); known != by_path_.end()) return known->second;
  std::vector<std::uint32_t> steps;
  for (std::uint32_t step = path; step != 0; step = paths.parent(step)) steps.push_back(step);
  std::uint32_t node = root;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step)
    node = child_of(node, names_.id_of(paths.function(*step)), false);
  return by_path_[{root, path}] = node;
}

void SampleProfile::add(const RankData& rank, const SymbolTable& symbols, SiteIndex& index,
                        PathIndex& paths) {
  if (rank.sample_seconds == 0) return;
  ++ranks;
  if (tree_.empty()) tree_.push_back({0, names_.id_of("all"), false, 0});
  for (const SampleData& sample : rank.samples) {
    const std::string_view call = rank.mpi_call_of(sample);
    if (starts_or_ends_mpi(call)) continue;
    const double seconds = static_cast<double>(sample.count) * rank.sample_seconds;
    samples += sample.count;
    const std::uint32_t root =
        sample.is(format::Samples::cut_off) ? child_of(0, names_.id_of("[callers cut off]"), false) : 0;
    const std::uint32_t path = paths.node_of(sample.frames, sample.callers);
    std::uint32_t node = node_for(root, path, paths);
    if (!call.empty()) node = child_of(node, names_.id_of(std::string(call)), true);
    for (; node != 0; node = tree_[node].parent) tree_[node].seconds += seconds;
    tree_[0].seconds += seconds;
    if (!call.empty()) continue;

    const std::uint32_t place = index.place_id(sample.frames.empty() ? Frame() : sample.frames[0], symbols);
    seconds_by_name_[name_at(path, paths)] += seconds;
    const SampledCode code = SampledCode::of(sample, symbols);
    CodeTraits& traits = traits_by_name_[name_at(path, paths)];
    if (traits.library.empty()) traits.library = code.library;
    traits.instructions.at(static_cast<std::size_t>(code.instruction)) += seconds;
    traits.builds.at(static_cast<std::size_t>(code.build)) += seconds;
    seconds_by_place_[place] += seconds;
    seconds_outside_mpi += seconds;
    if (sample.is(format::Samples::idle)) idle_seconds += seconds;
  }
}

std::map<std::string, double> SampleProfile::functions() const {
  std::map<std::string, double> sums;
  for (const auto& [name, seconds] : seconds_by_name_) sums[names_[name]] = seconds;
  return sums;
}

std::map<std::string, CodeTraits> SampleProfile::traits() const {
  std::map<std::string, CodeTraits> by_function;
  for (const auto& [name, traits] : traits_by_name_) by_function[names_[name]] = traits;
  return by_function;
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
