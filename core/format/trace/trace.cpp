#include "core/format/trace/trace.hpp"

#include <algorithm>

namespace taushim::trace {

std::size_t Communicator::size() const {
  std::size_t members = 0;
  for (const auto* group : {&first, &second}) {
    for (const format::RankRun& run : *group) members += static_cast<std::size_t>(run.count);
  }
  return members;
}

std::vector<int> members_of(const std::vector<format::RankRun>& group) {
  std::vector<int> members;
  for (const format::RankRun& run : group) {
    for (std::int64_t i = 0; i < run.count; ++i)
      members.push_back(static_cast<int>(run.first + i * run.stride));
  }
  return members;
}

std::size_t buffer_share(std::size_t streams) {
  constexpr std::size_t kBudget = std::size_t{48} << 20;
  return std::clamp<std::size_t>(kBudget / std::max<std::size_t>(streams, 1), 2048, 1 << 17);
}

}  // namespace taushim::trace
