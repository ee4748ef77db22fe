#include "tools/analysis/waits/critical_path.hpp"

#include <algorithm>

namespace taushim {

// In a loop, since a long chain would overflow the stack.
CriticalPath::Step::~Step() {
  while (earlier.use_count() == 1) earlier = std::shared_ptr(std::move(earlier->earlier));
}

CriticalPath::Sums CriticalPath::sums_from(const Step* step) {
  Sums sums;
  for (; step != nullptr; step = step->earlier.get()) {
    sums[step->key] += step->length;
    if (!step->past) continue;
    for (const auto& [key, length] : *step->past) sums[key] += length;
  }
  return sums;
}

void CriticalPath::extend(int rank, std::uint32_t site, bool in_mpi, trace::Nanoseconds length) {
  constexpr std::uint32_t kKeptSteps = 512;
  auto step = std::make_shared<Step>();
  step->key = {rank, site, in_mpi};
  step->length = length;
  step->earlier = std::exchange(last_, step);
  if (++steps_since_summing_ < 2 * kKeptSteps) return;

  // That far back, waits have been settled and the threads' chains have mostly met.
  steps_since_summing_ = 0;
  Step* old = last_.get();
  for (std::uint32_t back = 0; back < kKeptSteps && old->earlier; ++back) old = old->earlier.get();
  if (!old->earlier) return;
  old->past = std::make_unique<Sums>(sums_from(old->earlier.get()));
  old->earlier.reset();
}

void CriticalPath::redirect(const CriticalPath& cause, trace::Nanoseconds length) const {
  if (!last_) return;
  last_->length = length;
  last_->earlier = cause.last_;
  last_->past.reset();
}

std::vector<CriticalStep> CriticalPath::steps() const {
  std::vector<CriticalStep> all;
  for (const auto& [key, length] : sums_from(last_.get())) {
    const auto [rank, site, in_mpi] = key;
    if (length != 0) all.push_back({rank, site, in_mpi, static_cast<double>(length) / 1e9});
  }
  std::ranges::stable_sort(all, std::greater(), &CriticalStep::seconds);
  return all;
}

}  // namespace taushim
