#pragma once

#include "core/runtime/observe/files/file_accounts.hpp"
#include "core/runtime/observe/samples/sampler.hpp"
#include "core/runtime/observe/samples/sleeps.hpp"
#include "core/runtime/observe/time_split.hpp"

namespace taushim {

/// Finds the places in the code at which a rank computes, sleeps, makes the kernel work and uses files.
/// Besides samples it takes glances at the main thread, which are frequent only while that sleeps or uses
/// files. libunwind must be loaded, and only the observer's thread uses this.
class CodePlaces {
 public:
  /// Call this on the main thread. It takes samples only if `find_open_site` is given.
  CodePlaces(Recorder& recorder, LiveSites& sites, ThreadAccounts& threads, FileAccounts& files,
             const Settings& settings, signal_samples::FindOpenSite find_open_site);

  /// Null without sampling.
  Sampler* sampler() { return sampler_ ? &*sampler_ : nullptr; }
  [[nodiscard]] bool has_samples() const { return sampler_ && sampler_->is_working(); }

  [[nodiscard]] double device_sleep() const { return sleeps_.in_device(); }
  LastStacks& last_stacks() { return last_stacks_; }

  /// Times are seconds into the run.
  void glance(double now);
  /// Infinity while the observer's polls are often enough.
  [[nodiscard]] double next_glance() const { return next_glance_; }

  /// Gives the places that were seen their part of the time since the last call.
  void settle(double now, const TimeSplit::Window& window, const TimeSplit::Totals& totals,
              const kernel::ThreadState& main, bool is_last);
  /// Call this before the observer's thread sleeps, or with `is_last` before it ends.
  void rest(bool is_last);

 private:
  [[nodiscard]] double gap_at(double now) const;

  Recorder& recorder_;
  LiveSites& sites_;
  ThreadAccounts& threads_;
  FileAccounts& files_;
  StackReader stacks_;
  LastStacks last_stacks_{recorder_, stacks_};
  KernelTimes times_;
  Sleeps sleeps_;
  KernelWork kernel_work_{times_};
  std::optional<Sampler> sampler_;

  std::optional<kernel::ThreadState> first_state_;
  kernel::ThreadState last_state_;
  double last_away_ = 0;
  double last_glance_ = 0;
  double next_glance_ = 0;
  double glances_until_ = 0;
  double next_settlement_ = 0;
  std::uint64_t random_ = 1;
};

}  // namespace taushim
