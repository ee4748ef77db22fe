#include "core/runtime/observe/sampler.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <system_error>

#include "core/runtime/record/loaded_modules.hpp"

namespace taushim {

class Sampler::CpuTimer {
 public:
  CpuTimer(pid_t thread, std::chrono::microseconds period) {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = capture::kSignal;
    event._sigev_un._tid = thread;
    // What pthread_getcpuclockid gives, which needs a handle that we lack.
    const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | 6);
    if (timer_create(clock, &event, &timer_) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a timer");
    const timespec interval{period.count() / 1'000'000, period.count() % 1'000'000 * 1000};
    const itimerspec schedule{interval, interval};
    timer_settime(timer_, 0, &schedule, nullptr);
  }
  CpuTimer(const CpuTimer&) = delete;
  CpuTimer& operator=(const CpuTimer&) = delete;
  ~CpuTimer() { timer_delete(timer_); }

 private:
  timer_t timer_{};
};

Sampler::Sampler(Recorder& recorder, std::chrono::microseconds period, capture::FindOpenSite find_open_site)
    : recorder_(recorder), period_(period) {
  const HelperThread::Seconds interval = std::clamp<std::chrono::microseconds>(
      10 * period, std::chrono::milliseconds(10), std::chrono::milliseconds(100));
  capture::begin(Unwinder(), find_open_site);
  try {
    timers_[gettid()] = std::make_unique<CpuTimer>(gettid(), period);
    follow_threads();
    helper_ = std::make_unique<HelperThread>(std::vector<HelperThread::Chore>{{interval, [this, interval] {
                                                                                 count_captured();
                                                                                 follow_threads();
                                                                                 return interval;
                                                                               }}});
  } catch (const std::exception&) {
    capture::end();
    throw;
  }
  recorder.block().header().sample_period_ns = static_cast<std::uint64_t>(period.count()) * 1000;
}

Sampler::~Sampler() {
  helper_.reset();
  timers_.clear();
  try {
    count_captured();
  } catch (const std::exception&) {
    recorder_.count_drop();
  }
  capture::end();
}

void Sampler::follow_threads() {
  std::set<pid_t> living;
  if (!has_stepped_aside()) {
    for (const std::string& name : names_in("/proc/self/task")) living.insert(std::stoi(name));
  }
  std::erase_if(timers_, [&](const auto& timer) {
    const bool has_ended = !living.contains(timer.first);
    if (has_ended) recorder_.end_sampled_thread(timer.first);
    return has_ended;
  });
  for (const pid_t thread : living) {
    try {
      if (!timers_.contains(thread)) timers_.emplace(thread, std::make_unique<CpuTimer>(thread, period_));
    } catch (const std::system_error&) {
      // It has just ended, or is tried again next time.
    }
  }
}

void Sampler::count_captured() {
  for (auto lost = capture::collect([this](const capture::Stack& stack) { count(stack); }); lost != 0; --lost)
    recorder_.count_drop();
}

void Sampler::count(const capture::Stack& stack) {
  // Past this many stacks, new ones are kept by their innermost frame alone.
  constexpr std::size_t kMostStacks = 16384;
  if (!recorder_.is_recording()) return;
  std::span<const void* const> frames(stack.frames.data(), stack.depth);
  const Site* const site = stack.open_site;
  if (site != nullptr && site->timer.is_mpi() && !site->frames.empty()) {
    const auto caller = std::find(frames.begin(), frames.end(), site->frames.front());
    frames = caller != frames.end() ? std::span(caller, frames.end()) : std::span(site->frames);
  }
  const auto thread = site != nullptr ? site->record->thread : recorder_.sampled_thread(stack.thread);
  if (!thread) return recorder_.count_drop();
  const std::uint32_t site_id = site != nullptr ? site->id : 0;
  const bool is_known = records_.contains({*thread, site_id, {frames.begin(), frames.end()}});
  format::Samples* const record =
      record_of(*thread, site_id, is_known || records_.size() < kMostStacks ? frames : frames.first(1));
  if (record == nullptr) return recorder_.count_drop();
  record->count += stack.weight;
}

format::Samples* Sampler::record_of(std::uint32_t thread, std::uint32_t site,
                                    std::span<const void* const> frames) {
  decltype(records_)::key_type key(thread, site, {frames.begin(), frames.end()});
  if (const auto known = records_.find(key); known != records_.end()) return known->second;
  std::string trailer;
  for (const void* address : frames) {
    if (!frames_.contains(address)) {
      const auto frame = recorder_.add_frame(locate_code(address));
      if (!frame) return nullptr;
      frames_.emplace(address, *frame);
    }
    trailer += format::bytes_of(frames_.at(address));
  }
  const format::Samples fresh{
      .thread = thread, .site = site, .frames = static_cast<std::uint32_t>(frames.size())};
  auto* const record =
      static_cast<format::Samples*>(recorder_.block().append(format::encode(fresh, trailer)));
  if (record != nullptr) records_.emplace(std::move(key), record);
  return record;
}

}  // namespace taushim
