#include "core/runtime/helpers/helper_thread.hpp"

#include <algorithm>

namespace taushim {
namespace {

constexpr HelperThread::Seconds kLate(0.5);

std::chrono::steady_clock::time_point from_now(HelperThread::Seconds pause) {
  return std::chrono::steady_clock::now() + std::chrono::ceil<std::chrono::microseconds>(pause);
}

}  // namespace

HelperThread::HelperThread(std::vector<Chore> chores, const char* name, OwnThread::Descriptors descriptors)
    : chores_(std::move(chores)) {
  for (const Chore& chore : chores_) due_.push_back(from_now(chore.first_after));
  thread_.emplace([this] { work(); }, name, descriptors);
}

HelperThread::~HelperThread() {
  stopping_ = true;
  wake_.post();
  thread_->join();
}

bool HelperThread::hurry(std::chrono::milliseconds patience) noexcept {
  const Instant deadline = from_now(patience);
  const std::uint64_t turn = ++hurries_asked_;
  wake_.post();
  while (hurries_done_ < turn && done_.wait_until(deadline)) continue;
  return hurries_done_ >= turn;
}

void HelperThread::work() noexcept {
  while (!stopping_) {
    if (const std::uint64_t asked = hurries_asked_; asked != hurries_done_) {
      perform(0);
      for (std::uint64_t waiting = asked - hurries_done_.exchange(asked); waiting != 0; --waiting)
        done_.post();
    }
    const auto due = std::min_element(due_.begin(), due_.end());
    if (wake_.wait_until(*due)) continue;
    const auto chore = static_cast<std::size_t>(due - due_.begin());
    // A late wake-up means that the process was suspended.
    if (chores_[chore].waits_after_suspension && from_now(-kLate) > *due && wake_.wait_until(from_now(kLate)))
      continue;
    perform(chore);
  }
}

void HelperThread::perform(std::size_t chore) noexcept {
  try {
    due_[chore] = from_now(chores_[chore].perform());
  } catch (const std::exception&) {
    due_[chore] = from_now(chores_[chore].after_failure);
  }
}

}  // namespace taushim
