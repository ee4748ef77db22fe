#pragma once

#include <chrono>
#include <ctime>
#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>

#include "core/runtime/helpers/helper_thread.hpp"
#include "core/runtime/observe/stack_capture.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

/// Samples the stack of every thread of the process, on a timer of that thread's CPU time. A helper thread
/// finds new threads and counts what the handler has captured.
class Sampler {
 public:
  /// Throws if the signal is taken, or libunwind or a timer cannot be had.
  Sampler(Recorder& recorder, std::chrono::microseconds period, capture::FindOpenSite find_open_site);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  /// Counts the last samples and gives the signal back.
  ~Sampler();

  /// Whether sampling has ended because the application took the signal.
  [[nodiscard]] static bool has_stepped_aside() { return !capture::owns_signal(); }

 private:
  class CpuTimer;

  void follow_threads();
  void count_captured();
  void count(const capture::Stack& stack);
  format::Samples* record_of(std::uint32_t thread, std::uint32_t site, std::span<const void* const> frames);

  Recorder& recorder_;
  std::chrono::microseconds period_;
  std::map<pid_t, std::unique_ptr<CpuTimer>> timers_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::vector<const void*>>, format::Samples*> records_;
  std::unordered_map<const void*, format::Frame> frames_;
  std::unique_ptr<HelperThread> helper_;
};

}  // namespace taushim
