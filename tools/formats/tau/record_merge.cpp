#include "tools/formats/tau/record_merge.hpp"

#include <algorithm>

namespace taushim::trace {

RecordMerge::RecordMerge(const RecordSources& sources)
    : sources_(sources), unread_(sources.size()), tree_(std::max<std::size_t>(sources.size(), 1), kSpent) {
  const std::size_t count = sources.size();
  if (count == 0) return;
  std::vector<Key> winners(2 * count);
  for (std::size_t source = 0; source < count; ++source) winners[count + source] = key_of(source);
  for (std::size_t node = count - 1; node != 0; --node) {
    winners[node] = std::min(winners[2 * node], winners[2 * node + 1]);
    tree_[node] = std::max(winners[2 * node], winners[2 * node + 1]);
  }
  tree_[0] = winners[1];
}

RecordMerge::Key RecordMerge::key_of(std::size_t source) {
  std::span<const tau::TraceRecord>& unread = unread_[source];
  if (unread.empty()) unread = sources_[source]->read();
  if (unread.empty()) return kSpent;
  // The hardware prefetcher cannot follow a thousand streams.
  __builtin_prefetch(&unread[std::min<std::size_t>(4, unread.size() - 1)]);
  return Key{unread.front().microseconds} << 64 | source;
}

bool RecordMerge::next(tau::TraceRecord& record) {
  if (tree_[0] == kSpent) return false;
  const auto source = static_cast<std::size_t>(tree_[0]);
  record = unread_[source].front();
  unread_[source] = unread_[source].subspan(1);
  Key winner = key_of(source);
  for (std::size_t node = (unread_.size() + source) / 2; node != 0; node /= 2) {
    // This swaps without a branch, since the comparison is unpredictable.
    const Key swap = (tree_[node] ^ winner) & (Key{0} - static_cast<Key>(tree_[node] < winner));
    tree_[node] ^= swap;
    winner ^= swap;
  }
  tree_[0] = winner;
  return true;
}

}  // namespace taushim::trace
