#include "core/summary/path_index.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/format/device_libraries.hpp"

namespace taushim {

std::string path_text(std::span<const PathStep> path) {
  std::string text;
  for (const PathStep& step : path) text.append(text.empty() ? "" : " > ").append(step.place.brief());
  return text;
}

void PathIndex::begin_rank(const RankData& rank, const SymbolTable& symbols) {
  symbols_ = &symbols;
  program_ = rank.metadata_value("Executable");
  caller_nodes_.assign(1, 0);
  for (const CallerData& caller : rank.callers)
    caller_nodes_.push_back(inside(caller_nodes_[caller.parent], caller.frame));
}

std::uint32_t PathIndex::step_id(const PathStep& step, const Code& code) {
  const std::uint32_t id = steps_.id_of(step);
  if (id == functions_.size()) {
    functions_.push_back(step.place.function());
    codes_.push_back(code);
  }
  return id;
}

std::uint32_t PathIndex::inside(std::uint32_t node, const Frame& frame) {
  auto known = steps_by_frame_.find(frame);
  if (known == steps_by_frame_.end()) {
    using Origin = PathStep::Origin;
    const Place place = place_of(frame, *symbols_);
    const bool is_of_device = is_device_library(file_name(frame.module)) || is_device_call(place.caller);
    const Origin origin = frame.kind == FrameKind::interpreted ? Origin::script
                          : is_of_device                       ? Origin::device
                          : frame.module == program_           ? Origin::program
                                                               : Origin::library;
    const auto symbol = symbols_->find(frame);
    const Code code{frame.module, symbol != symbols_->end() ? symbol->second.build : format::Build::unknown};
    std::vector<std::uint32_t> steps = {step_id({place, origin}, code)};
    if (symbol != symbols_->end()) {
      for (const auto& [function, file, line] : symbol->second.inlined_callers) {
        if (!function.empty() && line != 0)
          steps.insert(steps.begin(), step_id({{function, file, line}, origin}, code));
      }
    }
    known = steps_by_frame_.emplace(frame, std::move(steps)).first;
  }
  for (const std::uint32_t step : known->second) {
    const auto [child, is_new] = children_.try_emplace(std::uint64_t{node} << 32 | step, size());
    if (is_new) nodes_.push_back({node, step});
    node = child->second;
  }
  return node;
}

std::uint32_t PathIndex::node_of(std::span<const Frame> frames, std::uint32_t callers) {
  std::uint32_t node = caller_nodes_.at(callers);
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) node = inside(node, *frame);
  return node;
}

std::uint32_t PathIndex::node_of(const SiteData& site, const PathData& path) {
  const std::span frames(site.frames);
  return node_of(path.callers != 0 && !frames.empty() ? frames.first(1) : frames, path.callers);
}

CallPath PathIndex::path_to(std::uint32_t node) const {
  CallPath path;
  for (; node != 0; node = parent(node)) path.push_back(step(node));
  std::ranges::reverse(path);
  return path;
}

std::vector<PathData> paths_of(const SiteData& site) {
  if (site.paths.empty()) return {{0, site.calls, site.exclusive, false, site.stretches.value_or(0)}};
  std::vector<PathData> paths = site.paths;
  if (site.exclusive == site.inclusive || site.inclusive == 0) return paths;
  for (PathData& path : paths) {
    path.ticks = static_cast<Ticks>(format::Wide{path.ticks} * site.exclusive / site.inclusive);
    path.is_estimate = true;
  }
  return paths;
}

}  // namespace taushim
