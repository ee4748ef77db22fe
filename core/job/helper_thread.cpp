#include "core/job/helper_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <cfenv>

#include "core/base/guest.hpp"

namespace taushim {
namespace {

constexpr HelperThread::Seconds kLate(0.5);

std::chrono::steady_clock::time_point from_now(HelperThread::Seconds pause) {
  return std::chrono::steady_clock::now() + std::chrono::ceil<std::chrono::microseconds>(pause);
}

}  // namespace

HelperThread::HelperThread(std::vector<Chore> chores) : chores_(std::move(chores)) {
  for (const Chore& chore : chores_) due_.push_back(from_now(chore.first_after));
  const SignalsBlocked inherited_by_helper;
  thread_ = std::thread([this] { work(); });
}

HelperThread::~HelperThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void HelperThread::work() noexcept {
  pthread_setname_np(pthread_self(), "taushim");
  std::fesetenv(FE_DFL_ENV);
  std::unique_lock lock(mutex_);
  for (;;) {
    const auto due = std::min_element(due_.begin(), due_.end());
    if (wake_.wait_until(lock, *due, [this] { return stopping_; })) return;
    // The process was suspended. Until its threads have run again, they look stuck in whatever call they were
    // in.
    if (from_now(-kLate) > *due && wake_.wait_for(lock, kLate, [this] { return stopping_; })) return;
    const Chore& chore = chores_[static_cast<std::size_t>(due - due_.begin())];
    lock.unlock();
    try {
      *due = from_now(chore.perform());
    } catch (const std::exception&) {
      *due = from_now(chore.first_after);
    }
    lock.lock();
  }
}

}  // namespace taushim
