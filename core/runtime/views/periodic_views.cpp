#include "core/runtime/views/periodic_views.hpp"

#include <algorithm>
#include <bit>
#include <thread>

#include "core/base/guest.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/runtime/messages/exchange.hpp"
#include "core/runtime/messages/patience.hpp"
#include "core/runtime/views/timer_values.hpp"

namespace taushim::views {
namespace {

constexpr std::string_view kSlowed =
    "periodic views were gathered less often, to keep their cost under 1% of the run";
constexpr Timer kRoundsTimer{format::kFirstApplicationTimer, "TAUg periodic views", kGlobalViewGroup};

// Agreeing on the stride is also a barrier. A send can complete at once, so without one a busy receiver's
// queue would grow for as long as it is busy.
constexpr std::uint64_t kPostsBetweenAgreements = 16;

std::uint64_t next_multiple(std::uint64_t after, std::uint64_t stride) {
  return (after / stride + 1) * stride;
}

}  // namespace

PeriodicViews::PeriodicViews(Recorder& recorder, Network& network, RoundChannel& channel,
                             const Settings& plan, const Path& run, Complain complain)
    : recorder_(recorder),
      network_(network),
      channel_(channel),
      names_(plan.views),
      pattern_(plan.view_pattern),
      period_ns_(static_cast<std::uint64_t>(plan.view_period.count()) * 1000),
      group_(plan.view_groups.group_of(network.control().rank())),
      complain_(std::move(complain)),
      log_budget_(static_cast<std::uint64_t>(format::Wide{plan.view_limit} * channel.size() /
                                             network.control().size())),
      last_read_(names_.size()),
      own_(names_.size() + 1, network.control().rank()) {
  const bool learns_all =
      pattern_ == ViewPattern::all_to_all || (pattern_ == ViewPattern::all_to_one && channel.rank() == 0);
  const std::size_t rows = learns_all                            ? static_cast<std::size_t>(channel.size())
                           : pattern_ == ViewPattern::one_to_all ? 1
                                                                 : 0;
  last_logged_ = latest_ =
      incoming_ = {.table = std::vector<double>(rows * own_.size()), .views = names_.size()};
  if (channel.rank() == 0 && !run.empty()) log_.emplace(layout::views_file(run));
  recorder.threads().listen([this](ThreadRecorder& thread, Moment moment) { on_alarm(thread, moment); });
}

void PeriodicViews::start() noexcept {
  const std::lock_guard lock(mutex_);
  if (start_ns_ != 0) return;
  start_ns_ = monotonic_nanoseconds();
  set_alarms();
}

void PeriodicViews::on_alarm(ThreadRecorder& thread, Moment moment) noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || is_finishing_ || recorder_.is_stopped() || slow_paths_of_this_thread() != 0) return;
  // The cost is measured in CPU time, so that preemption does not make the rounds rarer.
  const std::uint64_t cpu_before = thread_cpu_nanoseconds();
  const GuestScope guest;
  const Ticks began = recorder_.clock().now();
  const std::uint64_t due = rounds_due();
  const bool reads = due >= next_to_read();
  if (reads) read_up_to(due);
  if (moment == Moment::communicating && !thread.is_in_mpi_call()) {
    const std::uint64_t posted_before = posted_;
    advance();
    // Back off while a round waits for a busy rank.
    pause_ns_ = std::min(period_ns_ / 4, posted_ != posted_before ? 100'000 : 4 * pause_ns_);
    next_try_ns_ = monotonic_nanoseconds() + pause_ns_;
    thread.add_finished_call(thread.site(kRoundsTimer, nullptr), began, recorder_.clock().now());
  }
  pace_.spend(thread_cpu_nanoseconds() - cpu_before);
  if (reads) pace_.reconsider(monotonic_nanoseconds() - start_ns_);
  network_.has_failed() ? recorder_.threads().set_alarms({kNever, kNever}) : set_alarms();
}

void PeriodicViews::set_alarms() {
  const std::uint64_t now_ns = monotonic_nanoseconds();
  const Ticks now = recorder_.clock().now();
  const auto ticks_at = [&](std::uint64_t instant) {
    return now + static_cast<Ticks>(format::Wide{instant - std::min(instant, now_ns)} *
                                    recorder_.clock().ticks_per_millisecond() / 1'000'000);
  };
  const Ticks next_reading = ticks_at(start_ns_ + next_to_read() * period_ns_);
  const bool has_work = in_flight_ != InFlight::nothing || readings_.added() >= next_to_post();
  recorder_.threads().set_alarms(
      {next_reading, has_work ? std::min(next_reading, ticks_at(next_try_ns_)) : next_reading});
}

std::uint64_t PeriodicViews::rounds_due() const { return (monotonic_nanoseconds() - start_ns_) / period_ns_; }

std::uint64_t PeriodicViews::next_to_read() const {
  return next_multiple(readings_.added(), std::max(pace_.stride(), group_stride_));
}

// No rank can have posted past the final round before learning its number, so all post the same rounds.
std::uint64_t PeriodicViews::next_to_post() const {
  const std::uint64_t next = next_multiple(posted_, group_stride_);
  return final_round_ > posted_ ? std::min(next, final_round_) : next;
}

Readings::Values PeriodicViews::values_at(const RankData& rank, double seconds_ago) {
  for (std::size_t i = 0; i < names_.size(); ++i)
    last_read_[i] = std::max(last_read_[i], earlier_value_of(rank, names_[i], seconds_ago));
  return last_read_;
}

void PeriodicViews::read_up_to(std::uint64_t round) noexcept {
  if (round <= readings_.added()) return;
  try {
    const std::uint64_t now = monotonic_nanoseconds();
    const RankData rank = recorder_.read_back_times();
    const auto values_of_round = [&](std::uint64_t number) {
      const std::uint64_t ago = is_finishing_ ? 0 : now - std::min(now, start_ns_ + number * period_ns_);
      return values_at(rank, static_cast<double>(ago) / 1e9);
    };
    // From this round on no clock was read, so no timer has started or stopped, and the values are known.
    const std::uint64_t first_known = std::min(next_to_read(), round);
    Readings::Values earlier = last_read_;
    Readings::Values first = values_of_round(first_known);
    if (const std::uint64_t skipped = first_known - readings_.added() - 1; skipped != 0) {
      Readings::Values later = first;
      for (std::size_t i = 0; i < first.size(); ++i) {
        const double step = (first[i] - earlier[i]) / static_cast<double>(skipped + 1);
        earlier[i] += step;
        later[i] -= step;
      }
      readings_.add(skipped, std::move(earlier), std::move(later));
      recorder_.annotations().add_note(kSlowed);
    }
    readings_.add(round - readings_.added(), std::move(first), values_of_round(round));
  } catch (const std::exception&) {
    // The other ranks expect these rounds, so repeat the last values.
    readings_.repeat(round - readings_.added());
  }
}

bool PeriodicViews::advance() noexcept {
  // A rank that is far behind catches up over several calls.
  for (int steps = 0; steps < 16; ++steps) {
    if (in_flight_ != InFlight::nothing && !channel_.is_done()) return false;
    if (network_.has_failed()) return true;
    const InFlight landed = std::exchange(in_flight_, InFlight::nothing);
    if (landed == InFlight::stride) group_stride_ = proposed_stride_;
    if (landed == InFlight::round) {
      learn();
      if (posts_ % kPostsBetweenAgreements == 0) {
        proposed_stride_ = std::max(pace_.stride(), stride_to_catch_up());
        channel_.start_maximum(proposed_stride_);
        in_flight_ = InFlight::stride;
        continue;
      }
    }
    const std::uint64_t round = next_to_post();
    if (readings_.added() < round) return true;
    if (round > posted_ + 1) recorder_.annotations().add_note(kSlowed);
    readings_.take(own_.data() + 1, round - posted_);
    channel_.start_round(pattern_, own_, incoming_.table);
    in_flight_ = InFlight::round;
    posted_ = round;
    ++posts_;
  }
  return false;
}

// A rank that has computed for hours owes many rounds, and MPI_Finalize must not wait for them all.
std::uint64_t PeriodicViews::stride_to_catch_up() const {
  constexpr std::uint64_t kMostOwed = 256;
  return std::bit_ceil((readings_.added() - posted_) / kMostOwed + 1);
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
    if (log_) log(incoming_);
  } catch (const std::exception& error) {
    complain_(error.what());
  }
  std::swap(incoming_, latest_);
}

void PeriodicViews::log(const Round& round) {
  // A group by node is identified by its first rank.
  const std::string lines = lines_of(round, last_logged_, names_, group_.value_or(static_cast<int>(own_[0])));
  const bool is_admitted = log_budget_.admit(round.number, lines.size(), round.is_final);
  if (log_budget_.has_refused())
    recorder_.annotations().add_note("views.jsonl leaves rounds out, to stay within TAUSHIM_VIEW_LIMIT");
  if (!is_admitted) return;
  // Waiting for the file server is a cost too, which CPU time does not show.
  const std::uint64_t began = monotonic_nanoseconds(), cpu_before = thread_cpu_nanoseconds();
  log_->append(lines, round.is_final);
  const std::uint64_t cpu = thread_cpu_nanoseconds() - cpu_before;
  pace_.spend(std::max(cpu, monotonic_nanoseconds() - began) - cpu);
  last_logged_ = round;
}

void PeriodicViews::finish() noexcept {
  const std::lock_guard lock(mutex_);
  recorder_.threads().set_alarms({kNever, kNever});
  is_finishing_ = true;
  const Patience arrival;
  for (; !network_.has_everyone_arrived() && !network_.has_failed(arrival.since()); arrival.wait()) {
    if (const std::uint64_t due = rounds_due(); due >= next_to_read()) read_up_to(due);
    advance();
  }
  const std::uint64_t last_due = largest_of(network_.control(), std::max(readings_.added(), rounds_due()));
  if (network_.has_failed()) return;
  final_round_ = last_due + 1;
  read_up_to(final_round_);
  for (const Patience last_round; !advance() && !network_.has_failed(last_round.since());)
    std::this_thread::yield();
}

Round PeriodicViews::latest() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

}  // namespace taushim::views
