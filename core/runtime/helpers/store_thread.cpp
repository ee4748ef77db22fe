#include "core/runtime/helpers/store_thread.hpp"

#include <algorithm>

#include "core/base/changes.hpp"

namespace taushim {

void StoreThread::run(const std::shared_ptr<FileRequest>& request, std::chrono::milliseconds usual_time) {
  // What an ordinary request takes on a busy but healthy server. This much adds nothing to `debt_`.
  constexpr std::chrono::milliseconds kFree(50);
  const auto turn = std::make_shared<Turn>();
  turn->request = request;
  turn->usual_time = usual_time;
  Seconds credit{};
  {
    const std::scoped_lock lock(thread_mutex_, mutex_);
    const auto now = std::chrono::steady_clock::now();
    debt_ -= std::min<Seconds>(debt_, (now - std::exchange(debt_as_of_, now)) / 20);
    credit = kLimitsInAll * limit_.load() - debt_;
    if (is_stuck_ || credit < kFree) throw_stall();
    if (has_ended_) join();
    should_end_ = false;
    if (!thread_) thread_.emplace([this] { work(); }, "taushim-store");
    turns_.push_back(turn);
  }
  wake_.post();

  Seconds waited{};
  const bool is_done = wait_for(*turn, credit + usual_time, waited);
  const std::lock_guard lock(mutex_);
  debt_ += std::max<Seconds>(waited - usual_time - kFree, Seconds());
  const auto place = std::ranges::find(turns_, turn);
  if (is_done || place == turns_.end()) return;
  is_stuck_ = true;
  if (place != turns_.begin()) turns_.erase(place);
  throw_stall();
}

// Waits in short steps and counts those, so that a suspension of the job is not mistaken for a stall.
bool StoreThread::wait_for(Turn& turn, Seconds credit, Seconds& waited) {
  constexpr std::chrono::milliseconds kStep(20);
  Seconds silence{};
  for (std::uint64_t answers = answers_; !turn.done.wait_for(kStep);) {
    waited += kStep;
    silence = note_change(answers, answers_) ? Seconds() : Seconds(silence + kStep);
    if (silence >= limit_.load() + usual_time_.load() || waited >= credit + usual_time_.load()) return false;
  }
  return true;
}

void StoreThread::count_open_files(int change) noexcept {
  // Keeps a file from being opened while `rest` joins the thread.
  const std::lock_guard starting_or_ending(thread_mutex_);
  if ((open_files_ += change) == 0) wake_.post();
}

void StoreThread::throw_stall() {
  has_stalled_ = true;
  throw std::system_error(kStalled, std::generic_category(), "no answer");
}

// The thread ends after `rest`, or it would keep alive a process whose own threads have all ended.
void StoreThread::work() noexcept {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (turns_.empty()) {
      has_ended_ = should_end_ && open_files_ == 0;
      if (has_ended_) return;
      lock.unlock();
      wake_.wait_for(std::chrono::hours(1));
      continue;
    }
    const std::shared_ptr<Turn> turn = turns_.front();
    lock.unlock();
    usual_time_ = turn->usual_time;
    turn->request->perform();
    ++answers_;
    lock.lock();
    turns_.pop_front();
    is_stuck_ = false;
    lock.unlock();
    turn->done.post();
  }
}

void StoreThread::rest() noexcept {
  const std::lock_guard starting_or_ending(thread_mutex_);
  std::unique_lock lock(mutex_);
  should_end_ = true;
  if (!thread_ || !turns_.empty() || open_files_ != 0) return;
  lock.unlock();
  wake_.post();
  join();
}

void StoreThread::join() {
  thread_->join();
  thread_.reset();
  has_ended_ = false;
}

}  // namespace taushim
