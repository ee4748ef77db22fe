#pragma once

#include <map>

#include "core/runtime/observe/kernel/kernel_work.hpp"
#include "core/runtime/observe/samples/last_stacks.hpp"
#include "core/runtime/observe/samples/sample_counts.hpp"
#include "core/runtime/observe/samples/sample_source.hpp"
#include "core/runtime/observe/samples/sample_weights.hpp"
#include "core/runtime/observe/thread_accounts.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// How many times less often than at first we sample a rank and look at it, `now` seconds into its run.
constexpr int slowdown_at(double now) { return now < 4 ? 1 : now < 12 ? 2 : now < 1024 ? 4 : 8; }

/// Keeps a source of samples on each of the application's busy threads, and counts what they deliver.
/// libunwind must be loaded. Only the observer's thread uses it.
class Sampler {
 public:
  using Seconds = std::chrono::duration<double>;

  /// Call this on the thread that started MPI.
  Sampler(Recorder& recorder, const LiveSites& sites, StackReader& stacks, LastStacks& last_stacks,
          KernelWork& kernel_work, const Settings& settings, signal_samples::FindOpenSite find_open_site);

  /// CPU time between samples, `now` seconds into the run. It grows, unless TAU_SAMPLING is set.
  [[nodiscard]] Seconds period_at(double now) const;
  void drain(ThreadAccounts& threads);
  /// Python's frames are not in a sample, so they must be read as soon as it is taken. If `listens`, this
  /// waits up to `patience` for a sample of the main thread. It returns whether there is one for `hear` to
  /// count.
  bool listen(Seconds patience);
  void hear(ThreadAccounts& threads);
  [[nodiscard]] bool listens() const;
  /// If the kernel refuses to sample, Python's lines can still be read. This counts the line that the main
  /// thread is in for its CPU time since the last call.
  void sample_python(ThreadAccounts& threads, bool is_in_mpi, bool is_in_file_call);
  [[nodiscard]] bool samples_only_python() const { return means_ == Means::none && stacks_.has_python(); }
  /// Samples the main thread's page faults, at a rate that suits the `faults` since the last poll.
  void follow_faults(double faults);
  /// Closes the descriptors that the observer's thread holds, before that thread ends.
  void close_descriptors();
  /// Begins and ends sampling as threads come and go. With `is_watchful`, `drain` comes every few
  /// milliseconds, so new threads can be sampled more often, and get samples even if they live briefly.
  void follow(ThreadAccounts& threads, double now, bool is_watchful);
  /// Ends all sampling, and gives the signal back.
  void stop();

  [[nodiscard]] bool is_working() const { return means_ != Means::none; }
  [[nodiscard]] bool uses_kernel() const { return means_ == Means::kernel && !sources_.empty(); }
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

  void drain(pid_t id, ThreadAccount& thread, Source& source);
  void drain_faults();
  [[nodiscard]] bool wakes() const;
  [[nodiscard]] std::size_t stack_bytes_taken() const;
  void choose_means();
  bool try_signals();
  void open(pid_t id, const ThreadAccount& thread, Seconds period);
  void give_up_on_kernel(const std::system_error& error);

  Recorder& recorder_;
  const LiveSites& sites_;
  StackReader& stacks_;
  LastStacks& last_stacks_;
  KernelWork& kernel_work_;
  const pid_t main_id_;
  const Seconds first_period_;
  const bool is_asked_for_;
  const signal_samples::FindOpenSite find_open_site_;
  /// The budget in bytes for the sum of `stack_bytes` over all threads.
  const std::size_t room_;
  /// The thread that last called `follow`. Each session has a new one.
  pid_t follower_ = 0;
  Means means_ = Means::kernel;
  bool has_tried_signals_ = false;
  std::string notice_;
  std::map<pid_t, Source> sources_;
  std::unique_ptr<SampleSource> faults_;
  std::uint64_t faults_per_sample_ = 0;
  /// The main thread's CPU clock at the last `sample_python`.
  std::optional<double> python_cpu_;
  SampleCounts counts_;
};

}  // namespace taushim
