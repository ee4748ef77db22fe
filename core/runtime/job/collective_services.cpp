#include "core/runtime/job/collective_services.hpp"

#include "core/runtime/messages/clock_sync.hpp"
#include "core/runtime/messages/exchange.hpp"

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

void CollectiveServices::begin(const Settings& own, bool allows_views, const Path& run,
                               const views::PeriodicViews::Complain& complain) noexcept {
  Transport& peers = network_.control();
  const auto typed = broadcast(peers, unless_it_throws([&] { return joint_settings_of(own); }));
  const auto plan = unless_it_throws([&] {
    return parse_settings({typed.value().begin(), typed->end()}).settings;
  });
  // Opening the rounds is collective too, so every rank must know the plan.
  if (allows_views && largest_of(peers, plan ? 0 : 1) == 0 && plan && plan->view_period.count() != 0) {
    if (RoundChannel* const channel = network_.open_rounds(plan->view_groups)) {
      views_ = unless_it_throws([&] {
                 return std::make_unique<views::PeriodicViews>(recorder_, network_, *channel, *plan, run,
                                                               complain);
               }).value_or(nullptr);
    }
  }
  // Later steps are taken by every rank or by none.
  const std::uint64_t lack = largest_of(peers, !plan ? 2 : !views_ ? 1 : 0);
  if (lack != 0 || network_.has_failed()) views_.reset();
  synchronizes_clocks_ = lack < 2 && plan && plan->trace && plan->synchronize_clocks;
  synchronize_clocks(0);
}

void CollectiveServices::start_views() noexcept {
  if (views_) views_->start();
}

void CollectiveServices::end() noexcept {
  if (views_) views_->finish();
  network_.wait_for_everyone();
  synchronize_clocks(1);
}

void CollectiveServices::synchronize_clocks(std::size_t occasion) noexcept {
  if (!synchronizes_clocks_) return;
  format::Header& header = recorder_.block().header();
  const std::int64_t offset = measure_clock_offset(network_.control(), [&header] {
    return static_cast<std::int64_t>(monotonic_nanoseconds()) + header.epoch_offset_ns;
  });
  if (!network_.has_failed()) header.clock_offsets[occasion] = {recorder_.clock().now(), offset};
}

}  // namespace taushim
