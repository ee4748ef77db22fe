#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace taushim {

/// Calls `work` on this thread and on up to `most_helpers` others at once, and waits for all of them.
void run_on_several_cores(const std::function<void()>& work, std::size_t most_helpers);

/// Calls `work` once for each number below `count`, in any order. Another thread is started only if there are
/// `least_share` numbers for it.
void for_each_on_several_cores(std::size_t count, const std::function<void(std::size_t)>& work,
                               std::size_t least_share = 1);

/// Calls `make` for each number below `count` on several threads, and `use` for the results in order on this
/// one. Only a batch of results is in memory at a time.
template <class Make, class Use>
void make_on_several_cores(std::size_t count, std::size_t least_share, Make make, Use use) {
  constexpr std::size_t kBatch = 2048;
  for (std::size_t first = 0; first < count; first += kBatch) {
    std::vector<decltype(make(first))> made(std::min(kBatch, count - first));
    for_each_on_several_cores(
        made.size(), [&](std::size_t i) { made[i] = make(first + i); }, least_share);
    for (auto& each : made) use(std::move(each));
  }
}

}  // namespace taushim
