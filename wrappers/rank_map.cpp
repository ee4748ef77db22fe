#include "wrappers/rank_map.hpp"

#include <mutex>
#include <set>
#include <tuple>

namespace taushim {
namespace {

std::vector<format::RankRun> runs_in(std::span<const int> ranks) {
  std::vector<format::RankRun> runs;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const int step = i == 0 ? 0 : ranks[i] - ranks[i - 1];
    if (runs.empty() || (runs.back().count > 1 && runs.back().stride != step)) {
      runs.push_back({ranks[i], 1, 1});
    } else {
      runs.back().stride = step;
      ++runs.back().count;
    }
  }
  return runs;
}

}  // namespace

RankMap::RankMap(std::span<const int> world_ranks) {
  const auto all = runs_in(world_ranks);
  if (all.size() == 1) {
    only_ = all.front();
  } else {
    listed_.assign(world_ranks.begin(), world_ranks.end());
  }
}

const RankMap* RankMap::shared(RankMap map) {
  static auto* const mutex = new std::mutex;
  static auto* const maps = new std::set<RankMap>;
  const std::lock_guard lock(*mutex);
  if (const auto known = maps->find(map); known != maps->end()) return &*known;
  constexpr std::size_t kMostBytes = std::size_t{32} << 20;
  constexpr std::size_t kBytesAroundAMap = 128;
  static std::size_t bytes = 0;
  if (bytes > kMostBytes && (map.only_.count != 0 || !map.listed_.empty())) return nullptr;
  bytes += kBytesAroundAMap + map.listed_.size() * sizeof(int);
  return &*maps->insert(std::move(map)).first;
}

std::vector<format::RankRun> RankMap::runs() const {
  return listed_.empty() ? std::vector{only_} : runs_in(listed_);
}

bool RankMap::operator<(const RankMap& other) const {
  return std::tie(only_.first, only_.stride, only_.count, listed_) <
         std::tie(other.only_.first, other.only_.stride, other.only_.count, other.listed_);
}

}  // namespace taushim
