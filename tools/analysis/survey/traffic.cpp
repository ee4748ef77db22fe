#include "tools/analysis/survey/traffic.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

namespace taushim {
namespace {

constexpr int kMostMatrixBins = 128;

bool is_busier(const Traffic::Link& a, const Traffic::Link& b) {
  return std::tie(b.volume.bytes, a.sender, a.receiver) < std::tie(a.volume.bytes, b.sender, b.receiver);
}

}  // namespace

Traffic::Traffic(int world_size, std::size_t top)
    : bins(world_size, kMostMatrixBins),
      matrix(static_cast<std::size_t>(bins.count) * bins.count),
      top_(top) {}

void Traffic::add(const RankData& rank) {
  for (const auto& [peer, sizes] : rank.sent_to()) {
    all.add(sizes);
    ++links;
    matrix[bins.of(rank.rank) * bins.count + bins.of(peer)].add(sizes);
    busiest_.push_back({{sizes.count, sizes.sum}, rank.rank, peer});
    std::push_heap(busiest_.begin(), busiest_.end(), is_busier);
    if (busiest_.size() <= top_) continue;
    std::pop_heap(busiest_.begin(), busiest_.end(), is_busier);
    busiest_.pop_back();
  }
  for (const auto& [id, site] : rank.sites) {
    for (const auto& [channel, sizes] : site.sizes) {
      if (channel != format::Channel::message_sent && channel != format::Channel::bulk_sent) continue;
      format::Histogram& sum = channel == format::Channel::message_sent ? message_sizes : other_sizes;
      std::transform(sum.begin(), sum.end(), sizes.histogram.begin(), sum.begin(), std::plus());
    }
  }
}

std::vector<Traffic::Link> Traffic::busiest() const {
  std::vector<Link> sorted = busiest_;
  std::sort_heap(sorted.begin(), sorted.end(), is_busier);
  return sorted;
}

}  // namespace taushim
