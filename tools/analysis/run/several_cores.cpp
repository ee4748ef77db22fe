#include "tools/analysis/run/several_cores.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace taushim {

void run_on_several_cores(const std::function<void()>& work, std::size_t most_helpers) {
  const std::size_t cores = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  // A helper is deferred only if no thread can be started, as on a crowded login node.
  std::vector<std::future<void>> helpers(std::min(cores - 1, most_helpers));
  for (auto& helper : helpers) helper = std::async(std::launch::async | std::launch::deferred, work);
  work();
  for (auto& helper : helpers) helper.get();
}

void for_each_on_several_cores(std::size_t count, const std::function<void(std::size_t)>& work,
                               std::size_t least_share) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  };
  run_on_several_cores(take_turns, std::max<std::size_t>(count / least_share, 1) - 1);
}

}  // namespace taushim
