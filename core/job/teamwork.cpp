#include "core/job/teamwork.hpp"

#include "core/job/clock_sync.hpp"
#include "core/job/exchange.hpp"

namespace taushim {
namespace {

// Settings travel as they are typed, which needs no second description of them.
Metadata joint_settings_of(const Settings& settings) {
  Metadata typed;
  for (const Setting& setting : setting_table()) {
    if (setting.name.starts_with("TAUSHIM_VIEW") || setting.name == "TAU_TRACE" ||
        setting.name == "TAU_SYNCHRONIZE_CLOCKS")
      typed.emplace(setting.name, setting.show(settings));
  }
  return typed;
}

}  // namespace

void Teamwork::begin(ThreadRecorder& thread, const Settings& own, const Path& run,
                     const views::PeriodicViews::Complain& complain) noexcept {
  Transport& peers = network_.control();
  const auto typed = broadcast(peers, unless_it_throws([&] { return joint_settings_of(own); }));
  const auto plan = unless_it_throws([&] {
    return parse_settings({typed.value().begin(), typed->end()}).settings;
  });
  // Each step is taken by every rank or by none.
  const auto all_have = [&](bool has_it) { return largest_of(peers, has_it ? 0 : 1) == 0; };
  if (all_have(plan.has_value())) {
    synchronizes_clocks_ = plan->trace && plan->synchronize_clocks;
    synchronize_clocks(0);
    if (plan->view_period.count() != 0) {
      if (RoundChannel* const channel =
              network_.open_rounds(views::PeriodicViews::group_of(peers.rank(), plan->view_groups))) {
        views_ = unless_it_throws([&] {
                   return std::make_unique<views::PeriodicViews>(recorder_, network_, *channel, *plan, run,
                                                                 complain);
                 }).value_or(nullptr);
      }
      if (!all_have(views_ != nullptr)) views_.reset();
    }
  }
  recorder_.mark_init_end(thread);
  if (views_) views_->start();
}

void Teamwork::end() noexcept {
  if (views_) views_->finish();
  synchronize_clocks(1);
}

void Teamwork::synchronize_clocks(std::size_t occasion) noexcept {
  if (!synchronizes_clocks_) return;
  format::Header& header = recorder_.block().header();
  const std::int64_t offset = measure_clock_offset(network_.control(), [&header] {
    return static_cast<std::int64_t>(monotonic_nanoseconds()) + header.epoch_offset_ns;
  });
  header.clock_offsets[occasion] = {recorder_.now(), offset};
}

}  // namespace taushim
