#include "core/runtime/messages/metadata_merge.hpp"

#include "core/runtime/messages/exchange.hpp"

namespace taushim {

using Keys = std::set<std::string>;

std::set<std::string> find_shared_keys(Transport& peers, const Metadata& own) {
  const auto rank_zero = broadcast(peers, unless_it_throws([&] { return own; }));
  auto matching = unless_it_throws([&] {
    Keys keys;
    for (const auto& [key, value] : rank_zero.value()) {
      if (const auto pair = own.find(key); pair != own.end() && pair->second == value) keys.insert(key);
    }
    return keys;
  });
  auto shared = reduce(peers, std::move(matching), [](Keys& into, const Keys& from) {
    std::erase_if(into, [&](const std::string& key) { return !from.contains(key); });
  });
  return broadcast(peers, std::move(shared)).value_or(Keys());
}

MetadataMerge MetadataMerge::run(Transport& peers, const Metadata& own) noexcept {
  const std::uint64_t start = monotonic_nanoseconds();
  MetadataMerge merge;
  unless_it_throws([&] {
    for (const std::string& key : find_shared_keys(peers, own)) merge.shared.emplace(key, own.at(key));
    return true;
  });
  merge.seconds = static_cast<double>(monotonic_nanoseconds() - start) / 1e9;
  return merge;
}

}  // namespace taushim
