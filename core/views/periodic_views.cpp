#include "core/views/periodic_views.hpp"

#include <algorithm>
#include <thread>

#include "core/base/guest.hpp"
#include "core/data/run_layout.hpp"
#include "core/job/exchange.hpp"
#include "core/views/timer_values.hpp"

namespace taushim::views {
namespace {

constexpr Timer kRoundsTimer{format::kFirstApplicationTimer, "TAUg periodic views", kGlobalViewGroup};

// A send can complete at once, so without this a busy receiver's queue would grow for as long as it is busy.
constexpr std::uint64_t kRoundsBetweenBarriers = 64;

// Ranks that wait for others give their core away, after a moment in which the others usually come.
class Patience {
 public:
  void wait() const {
    const std::uint64_t waited = monotonic_nanoseconds() - since_;
    if (waited < 1'000'000) return std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min<std::uint64_t>(waited / 32, 500'000)));
  }

 private:
  std::uint64_t since_ = monotonic_nanoseconds();
};

}  // namespace

PeriodicViews::PeriodicViews(Recorder& recorder, Network& network, RoundChannel& channel,
                             const Settings& plan, const Path& run, Complain complain)
    : recorder_(recorder),
      network_(network),
      channel_(channel),
      names_(plan.views),
      pattern_(plan.view_pattern),
      period_ns_(static_cast<std::uint64_t>(plan.view_period.count()) * 1000),
      group_(group_of(network.control().rank(), plan.view_groups)),
      complain_(std::move(complain)),
      last_read_(names_.size()),
      own_(names_.size() + 1, network.control().rank()) {
  const bool learns_all =
      pattern_ == ViewPattern::all_to_all || (pattern_ == ViewPattern::all_to_one && channel.rank() == 0);
  const std::size_t rows = learns_all                            ? static_cast<std::size_t>(channel.size())
                           : pattern_ == ViewPattern::one_to_all ? 1
                                                                 : 0;
  latest_ = incoming_ = {.table = std::vector<double>(rows * own_.size()), .views = names_.size()};
  if (channel.rank() == 0 && !run.empty()) log_.emplace(layout::views_file(run));
  recorder.listen([this](ThreadRecorder& thread, Moment moment) { on_alarm(thread, moment); });
}

std::optional<int> PeriodicViews::group_of(int rank, ViewGroups groups) {
  const auto number = static_cast<int>(groups.number);
  if (groups.kind == ViewGroups::Kind::node) return std::nullopt;
  return groups.kind == ViewGroups::Kind::block ? rank / number : rank % number;
}

void PeriodicViews::start() noexcept {
  const std::lock_guard lock(mutex_);
  start_ns_ = monotonic_nanoseconds();
  set_alarms();
}

void PeriodicViews::on_alarm(ThreadRecorder& thread, Moment moment) noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || recorder_.is_stopped()) return;
  const GuestScope guest;
  const Ticks began = recorder_.now();
  read_up_to(rounds_due());
  if (moment == Moment::communicating && !thread.is_in_mpi_call()) {
    const std::uint64_t posted_before = posted_;
    advance();
    // A round that waits for a busy rank is looked at less and less often.
    pause_ns_ = std::min(period_ns_ / 4, posted_ != posted_before ? 100'000 : 4 * pause_ns_);
    next_try_ns_ = monotonic_nanoseconds() + pause_ns_;
    thread.add_finished_call(thread.site(kRoundsTimer, nullptr), began, recorder_.now());
  }
  set_alarms();
}

void PeriodicViews::set_alarms() {
  const std::uint64_t now_ns = monotonic_nanoseconds();
  const Ticks now = recorder_.now();
  const auto ticks_at = [&](std::uint64_t instant) {
    return now + static_cast<Ticks>(format::Wide{instant - std::min(instant, now_ns)} *
                                    recorder_.ticks_per_millisecond() / 1'000'000);
  };
  const Ticks next_reading = ticks_at(start_ns_ + (readings_.added() + 1) * period_ns_);
  const bool has_work = in_flight_ != InFlight::nothing || !readings_.empty();
  recorder_.set_alarms(
      {next_reading, has_work ? std::min(next_reading, ticks_at(next_try_ns_)) : next_reading});
}

std::uint64_t PeriodicViews::rounds_due() const { return (monotonic_nanoseconds() - start_ns_) / period_ns_; }

Readings::Values PeriodicViews::values_at(const RankData& rank, double seconds_ago) {
  for (std::size_t i = 0; i < names_.size(); ++i)
    last_read_[i] = std::max(last_read_[i], earlier_value_of(rank, names_[i], seconds_ago));
  return last_read_;
}

void PeriodicViews::read_up_to(std::uint64_t round) noexcept {
  if (round <= readings_.added()) return;
  const std::uint64_t rounds = round - readings_.added();
  try {
    const std::uint64_t now = monotonic_nanoseconds();
    const RankData rank = recorder_.read_back();
    const auto ago = [&](std::uint64_t number) {
      return recorder_.is_stopped()
                 ? 0
                 : static_cast<double>(now - std::min(now, start_ns_ + number * period_ns_)) / 1e9;
    };
    Readings::Values first = values_at(rank, ago(readings_.added() + 1));
    readings_.add(rounds, std::move(first), values_at(rank, ago(round)));
  } catch (const std::exception&) {
    // The others count on these rounds, so they repeat the last values.
    readings_.repeat(rounds);
  }
}

bool PeriodicViews::advance() noexcept {
  // A rank that is far behind catches up over several calls.
  for (int steps = 0; steps < 16; ++steps) {
    if (in_flight_ != InFlight::nothing && !channel_.is_done()) return false;
    if (std::exchange(in_flight_, InFlight::nothing) == InFlight::round) {
      learn();
      if (posted_ % kRoundsBetweenBarriers == 0) {
        channel_.start_barrier();
        in_flight_ = InFlight::barrier;
        continue;
      }
    }
    if (readings_.empty()) return true;
    readings_.take(own_.data() + 1);
    channel_.start_round(pattern_, own_, incoming_.table);
    in_flight_ = InFlight::round;
    ++posted_;
  }
  return false;
}

void PeriodicViews::learn() noexcept {
  if (incoming_.table.empty()) return;
  incoming_.number = posted_;
  incoming_.is_final = posted_ == final_round_;
  incoming_.seconds = static_cast<double>(incoming_.is_final ? std::max(monotonic_nanoseconds() - start_ns_,
                                                                        (posted_ - 1) * period_ns_)
                                                             : posted_ * period_ns_) /
                      1e9;
  try {
    // A node's group goes by its first rank.
    if (log_)
      log_->append(lines_of(incoming_, latest_, names_, group_.value_or(static_cast<int>(own_[0]))),
                   incoming_.is_final);
  } catch (const std::exception& error) {
    complain_(error.what());
  }
  std::swap(incoming_, latest_);
}

void PeriodicViews::finish() noexcept {
  const std::lock_guard lock(mutex_);
  recorder_.set_alarms({kNever, kNever});
  for (const Patience patience; !network_.has_everyone_arrived(); patience.wait()) {
    read_up_to(rounds_due());
    advance();
  }
  final_round_ = largest_of(network_.control(), std::max(readings_.added(), rounds_due())) + 1;
  read_up_to(final_round_);
  while (!advance()) std::this_thread::yield();
}

Round PeriodicViews::latest() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

}  // namespace taushim::views
