#pragma once

#include <map>

#include "core/runtime/observe/samples/sample_counts.hpp"
#include "core/runtime/observe/samples/sample_source.hpp"
#include "core/runtime/observe/samples/sample_weights.hpp"
#include "core/runtime/observe/thread_accounts.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// Keeps a source of samples on each of the application's busy threads, and counts what they deliver.
/// libunwind must be loaded. Only the observer's thread uses it.
class Sampler {
 public:
  using Seconds = std::chrono::duration<double>;

  /// Call this on the thread that started MPI.
  Sampler(Recorder& recorder, const LiveSites& sites, const Settings& settings,
          signal_samples::FindOpenSite find_open_site);

  /// CPU time between samples, `now` seconds into the run. It grows, unless TAU_SAMPLING is set.
  [[nodiscard]] Seconds period_at(double now) const;
  void drain(ThreadAccounts& threads);
  /// Begins and ends sampling as threads come and go. With `is_watchful`, `drain` comes every few
  /// milliseconds, so new threads can be sampled more often, and get samples even if they live briefly.
  void follow(ThreadAccounts& threads, double now, bool is_watchful);
  /// Ends all sampling, and gives the signal back.
  void stop();

  [[nodiscard]] bool is_working() const { return means_ != Means::none; }
  /// What the user should be told about TAU_SAMPLING, if anything.
  [[nodiscard]] const std::string& notice() const { return notice_; }

 private:
  enum class Means : std::uint8_t { kernel, signal, none };

  struct Source {
    std::unique_ptr<SampleSource> samples;
    Seconds period{};
    std::size_t stack_bytes = 0;
    SampleWeights weights;
  };

  void choose_means();
  bool try_signals();
  void open(pid_t id, const ThreadAccount& thread, Seconds period);
  void give_up_on_kernel(const std::system_error& error);

  Recorder& recorder_;
  const LiveSites& sites_;
  const Seconds first_period_;
  const bool is_asked_for_;
  const signal_samples::FindOpenSite find_open_site_;
  /// The budget in bytes for the sum of `stack_bytes` over all threads.
  const std::size_t room_;
  Means means_ = Means::kernel;
  bool has_tried_signals_ = false;
  std::string notice_;
  std::map<pid_t, Source> sources_;
  SampleCounts counts_;
};

}  // namespace taushim
