#include "core/runtime/observe/device_watch.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <random>

#include "core/base/environment.hpp"
#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/helpers/helper_program.hpp"
#include "core/runtime/observe/surroundings/allocation.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"
#include "core/summary/job_requests.hpp"

namespace taushim {
namespace {

double seconds_on_clock() { return static_cast<double>(monotonic_nanoseconds()) / 1e9; }

// MPI's own start-up may load a loader of OpenCL, so only the libraries of these two drivers are a sign.
bool is_driver(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.starts_with("libcuda.") || name.starts_with("libnvidia-opencl") ||
         name.starts_with("libhsa-runtime");
}

}  // namespace

class DeviceWatch::Accounts {
 public:
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the gaps need only be irregular.
  explicit Accounts(Recorder& recorder) : recorder_(recorder) {}

  /// Returns the delay until the next reading.
  HelperThread::Seconds read() {
    constexpr double kForEver = 1e7, kLongestGap = 30;
    const double start = seconds_on_clock();
    if (!unless_stopped([&] { asking_since_ = start; })) return HelperThread::Seconds(kForEver);
    std::vector<DeviceReading> readings;
    std::string failure;
    try {
      readings =
          decode_value<decltype(readings)>(ask_helper(DevicesRequest::kWord, "", std::chrono::seconds(10)));
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
    const double now = seconds_on_clock();
    unless_stopped([&] {
      asking_since_.reset();
      if (!failure.empty()) recorder_.annotations().add_note("the accelerators cannot be read: " + failure);
      for (const DeviceReading& reading : readings) add(reading, now);
    });
    if (readings.empty()) return HelperThread::Seconds(kForEver);
    // Readings take at most 2% of a core. The gap is random, so that they do not fall in step with the
    // program.
    const double gap = std::max(std::clamp((now - start_) / 30, 0.25, kLongestGap), 50 * (now - start));
    return HelperThread::Seconds(gap * std::uniform_real_distribution(0.5, 1.5)(random_));
  }

  /// Returns whether the thread can be joined at once.
  bool stop() {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
    if (asking_since_ && seconds_on_clock() - *asking_since_ > 1)
      recorder_.annotations().add_note(
          "the accelerators cannot be read: their driver had not answered when the job ended");
    return !asking_since_;
  }

 private:
  struct Account {
    format::Device* record = nullptr;
    double time = 0;
    double joules = 0;
  };

  template <class Work>
  bool unless_stopped(Work work) {
    const std::lock_guard lock(mutex_);
    if (!is_stopped_) work();
    return !is_stopped_;
  }

  void add(const DeviceReading& reading, double now) {
    const auto [entry, is_new] = devices_.try_emplace(reading.name, Account{nullptr, now, reading.joules});
    Account& account = entry->second;
    if (is_new) {
      const format::Device fresh{.peak_memory_bytes = NAN, .processes = reading.lists_processes ? 0 : -1};
      account.record = static_cast<format::Device*>(
          recorder_.block().append(format::encode(fresh, reading.name, reading.near_cpus)));
    }
    if (account.record == nullptr) return;
    format::Device& record = *account.record;
    // A figure that is missing even once stays NaN, since its sum would be too small.
    const double seconds = now - std::exchange(account.time, now);
    record.seconds += seconds;
    record.busy_seconds += reading.busy_share * seconds;
    record.joules += std::isnan(reading.joules)
                         ? reading.watts * seconds
                         : reading.joules - std::exchange(account.joules, reading.joules);
    record.peak_memory_bytes = std::fmax(record.peak_memory_bytes, reading.memory_bytes);
    for (const std::int32_t pid : reading.pids) {
      if (record.processes < 0 || record.processes == std::ssize(record.pids)) break;
      if (std::count(record.pids.begin(), record.pids.begin() + record.processes, pid) == 0)
        record.pids[static_cast<std::size_t>(record.processes++)] = pid;
    }
  }

  Recorder& recorder_;
  const double start_ = seconds_on_clock();
  std::minstd_rand random_;
  std::mutex mutex_;
  std::optional<double> asking_since_;
  bool is_stopped_ = false;
  std::map<std::string, Account> devices_;
};

DeviceWatch::DeviceWatch(Recorder& recorder)
    : accounts_(std::make_shared<Accounts>(recorder)),
      has_allocation_(batch_job_metadata(current_environment()).contains("Allocated GPUs")) {}

void DeviceWatch::start_if_needed() {
  if (has_started_) return;
  const std::uint64_t loads = count_loads_and_unloads().first;
  has_started_ = has_allocation_ || (std::exchange(loads_, loads) != loads && has_module(is_driver));
  if (!has_started_) return;
  using Seconds = HelperThread::Seconds;
  unless_it_throws([&] {
    const HelperThread::Chore chore{Seconds(0), [accounts = accounts_] { return accounts->read(); },
                                    Seconds(60)};
    thread_ = std::make_unique<HelperThread>(std::vector{chore}, "taushim-devices");
    return true;
  });
}

void DeviceWatch::stop() noexcept {
  if (accounts_->stop()) return thread_.reset();
  static_cast<void>(thread_.release());  // NOLINT(bugprone-unused-return-value)
}

}  // namespace taushim
