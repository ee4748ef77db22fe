#include "tools/analysis/status/stack_state.hpp"

#include <algorithm>

#include "core/summary/own_code.hpp"
#include "tools/analysis/status/rank_state.hpp"

namespace taushim::status {

std::size_t step_to_name(const CallPath& path) {
  const std::size_t own = own_step(path);
  if (path[own].place.line != 0) return own;
  const auto innermost = std::find_if_not(path.rbegin(), path.rend(), is_in_runtime);
  return innermost != path.rend() ? static_cast<std::size_t>(path.rend() - innermost) - 1 : own;
}

StackState StackNames::add(const RankData& rank, const StackData& stack, Ticks steady_since) {
  auto& paths = paths_[std::string(rank.metadata_value("Executable"))];
  const auto path_from = [&](std::size_t innermost) {
    std::vector<Frame> frames;
    for (std::size_t i = innermost; i < stack.frames.size(); ++i) frames.push_back(stack.frames[i].first);
    std::shared_ptr<CallPath>& path = paths[std::move(frames)];
    if (!path) path = std::make_shared<CallPath>();
    return path;
  };
  const bool holds_still = stack.is(format::Stack::asleep) || stack.is(format::Stack::in_mpi);
  std::size_t steady = holds_still ? 0 : stack.frames.size();
  while (steady != 0 && stack.frames[steady - 1].second <= steady_since) --steady;
  // A steady native frame is a call that has not returned, so the function that it called is steady too.
  if (steady != 0 && (steady == stack.frames.size() || stack.frames[steady].first.kind == FrameKind::native))
    --steady;
  return {stack.threads,
          stack.flags,
          stack.system_call,
          epoch_seconds(rank, stack.since),
          rank.time.seconds(rank.last_known - std::min(rank.last_known, stack.since)),
          path_from(0),
          path_from(steady)};
}

void StackNames::name_all(SymbolTable& symbols, const FindNames& find_names) {
  std::set<Frame> unknown;
  for (const auto& [program, paths] : paths_) {
    for (const auto& [frames, path] : paths)
      std::ranges::copy_if(frames, std::inserter(unknown, unknown.end()),
                           [&](const Frame& frame) { return !symbols.contains(frame); });
  }
  if (find_names && !unknown.empty()) symbols.merge(find_names(unknown));
  for (const auto& [program, paths] : paths_) {
    PathIndex index;
    index.begin_rank({.metadata = {{"Executable", program}}}, symbols);
    for (const auto& [frames, path] : paths) *path = index.path_to(index.node_of(frames, 0));
  }
}

}  // namespace taushim::status
