#pragma once

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <optional>

#include "core/runtime/record/recorder.hpp"
#include "core/runtime/stacks/unwinder.hpp"

namespace taushim {

/// The counters to which the program's file calls add. A program makes those calls from signal handlers, from
/// fork handlers and under its own locks, and may jump out of them. So nothing here locks, allocates, unwinds
/// or makes a system call; `FileAccounts` does the rest on the observer's thread.
class FileCalls {
 public:
  using Operation = format::FileOperation;

  /// The counts never decrease.
  struct Counts {
    Ticks main_ticks = 0;
    Ticks other_ticks = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
    /// Reads and writes. Some are missed when threads share a descriptor.
    std::uint64_t transfers = 0;
    /// Calls while the descriptor was not known to be a file. This count alone wraps around.
    std::uint16_t unsure_calls = 0;
  };

  /// A descriptor has been opened or closed.
  struct Change {
    int descriptor = 0;
    /// How often the descriptor has been opened or closed, this time included.
    std::uint32_t generation = 0;
    Counts before;
    /// What a relative `path` starts from: a descriptor or AT_FDCWD.
    int folder = 0;
    std::uint32_t folder_changes = 0;
    /// As the program gave it. Empty if it gave none, or one that does not fit.
    format::PathText path{};
    /// Whether the program has opened a file.
    bool is_open = false;
  };

  /// The main thread's latest call.
  struct MainCall {
    /// Zero once it has returned.
    Ticks since = 0;
    Operation operation = Operation::opening;
    /// With a `path`, the descriptor of the folder that it is relative to.
    int descriptor = 0;
    /// Only for an open or a call on a name. The program may have freed it.
    const char* path = nullptr;
    /// The caller's registers, as they will be when the call returns.
    Registers registers;
  };

  /// Higher descriptors all share the last entry's counters.
  static constexpr int kDescriptors = 1 << 15;

  /// Whether an absolute path, or a name in parentheses, has a row among the files. It goes by the path
  /// alone, since fstat makes some network file systems flush the file.
  static bool is_file(std::string_view path);

  /// The single instance. Its pages take no memory until they are touched.
  static FileCalls& of_process() { return instance_; }

  /// `main` is the thread that started MPI.
  void start(const Recorder& recorder, const ThreadRecorder& main) {
    recorder_ = &recorder;
    main_.store(&main, std::memory_order_release);
  }
  void stop() { main_ = nullptr; }

  /// Who made a file call. Calls inside MPI belong to MPI, not to the program.
  enum class Caller : std::uint8_t { main_thread, other_thread, not_the_program };
  [[nodiscard]] Caller caller_on(const ThreadRecorder* thread) const {
    const ThreadRecorder* const main = main_.load(std::memory_order_acquire);
    if (main == nullptr || !recorder_->is_recording() || (thread != nullptr && thread->is_in_mpi_call()))
      return Caller::not_the_program;
    return thread == main ? Caller::main_thread : Caller::other_thread;
  }

  /// Returns the time at which the call begins.
  Ticks begin(Caller caller, const MainCall& call) {
    if (caller == Caller::not_the_program) return 0;
    // With thousands of open files the counters are seldom cached, so fetch them during the call.
    __builtin_prefetch(&by_descriptor_[static_cast<unsigned>(call.descriptor) % kDescriptors], 1);
    const Ticks now = recorder_->clock().now();
    if (caller == Caller::other_thread) return now;
    main_call_.operation.store(call.operation, kRelaxed);
    main_call_.descriptor.store(call.descriptor, kRelaxed);
    main_call_.path.store(call.path, kRelaxed);
    main_call_.ip.store(call.registers.ip, kRelaxed);
    main_call_.sp.store(call.registers.sp, kRelaxed);
    main_call_.fp.store(call.registers.fp, kRelaxed);
    main_call_.since.store(now, std::memory_order_release);
    return now;
  }

  /// Stands for a descriptor in a call on a name, such as stat, rename or an open that fails.
  static constexpr int kOnName = INT_MIN;

  /// Otherwise `descriptor` is negative if the call had none.
  void end(Caller caller, int descriptor, Ticks start) {
    if (caller == Caller::not_the_program) return;
    const Ticks now = recorder_->clock().now();
    const Ticks spent = now - std::min(now, start);
    if (caller == Caller::main_thread) main_call_.since.store(0, kRelaxed);
    if (descriptor < 0 && descriptor != kOnName) return;
    Counters& counters = descriptor == kOnName ? on_names_ : counters_of(descriptor);
    if (descriptor == kOnName) name_calls_.fetch_add(1, kRelaxed);
    if (!counters.was_opened_as_file.load(kRelaxed))
      counters.unsure_calls.store(counters.unsure_calls.load(kRelaxed) + 1, kRelaxed);
    if (caller == Caller::main_thread) {
      add_alone(counters.main_ticks, spent);
    } else {
      counters.other_ticks.fetch_add(spent, kRelaxed);
    }
  }

  void add_transfer(Caller caller, Operation operation, int descriptor, std::int64_t bytes) {
    Counters& counters =
        caller == Caller::not_the_program || descriptor < 0 ? not_programs_ : counters_of(descriptor);
    add_alone(counters.transfers, 1);
    if (bytes <= 0) return;
    const std::size_t way = operation == Operation::reading ? 0 : 1;
    if (caller == Caller::main_thread)
      return add_alone(counters.main_bytes[way], static_cast<std::uint64_t>(bytes));
    counters.other_bytes[way].fetch_add(static_cast<std::uint64_t>(bytes), kRelaxed);
  }

  /// Call this after `descriptor` was opened or closed. The kernel has read `path`, so it is safe to copy.
  void note_change(int descriptor, int folder = 0, const char* path = nullptr,
                   Caller opener = Caller::not_the_program) noexcept;
  void note_change_of_folder() { folder_changes_.fetch_add(1); }

  /// The remaining functions are for the observer's thread.
  [[nodiscard]] int descriptors_in_use() const { return descriptors_in_use_; }
  [[nodiscard]] Counts counts_of(int descriptor) const { return by_descriptor_[descriptor].load(); }
  [[nodiscard]] std::uint32_t generation_of(int descriptor) const {
    return by_descriptor_[descriptor].generation;
  }
  /// I/O by MPI, by taushim, and by the program while measurement is paused. The kernel counts it too.
  [[nodiscard]] Counts not_programs() const { return not_programs_.load(); }
  [[nodiscard]] Counts on_names() const { return on_names_.load(); }
  [[nodiscard]] std::uint64_t name_calls() const { return name_calls_; }
  [[nodiscard]] std::uint64_t opens() const { return opens_; }
  /// An estimate of how many different paths were opened, within about 2%.
  [[nodiscard]] double paths_opened() const;
  [[nodiscard]] std::uint32_t folder_changes() const { return folder_changes_; }
  [[nodiscard]] MainCall main_call() const;

  /// Only the last `kKeptChanges` are kept.
  static constexpr std::uint64_t kKeptChanges = 512;
  [[nodiscard]] std::uint64_t changes() const { return changes_; }
  /// Returns nothing if the change has been overwritten, or is still being written.
  [[nodiscard]] std::optional<Change> change(std::uint64_t number) const;

 private:
  using Count = std::atomic<std::uint64_t>;
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  struct alignas(64) Counters {
    Count main_ticks, other_ticks, transfers;
    /// Index 0 counts bytes read, and index 1 bytes written.
    std::array<Count, 2> main_bytes, other_bytes;
    std::atomic<std::uint32_t> generation;
    std::atomic<std::uint16_t> unsure_calls;
    std::atomic<bool> was_opened_as_file;

    [[nodiscard]] Counts load() const {
      return {main_ticks, other_ticks, main_bytes[0] + other_bytes[0], main_bytes[1] + other_bytes[1],
              transfers,  unsure_calls};
    }
  };

  /// Cheaper than an atomic add. Bytes that it loses to a signal handler are still in the kernel's totals.
  static void add_alone(Count& count, std::uint64_t more) {
    count.store(count.load(kRelaxed) + more, kRelaxed);
  }

  Counters& counters_of(int descriptor) {
    const int index = std::min(descriptor, kDescriptors - 1);
    for (int in_use = descriptors_in_use_.load(kRelaxed);
         in_use <= index && !descriptors_in_use_.compare_exchange_weak(in_use, index + 1);)
      continue;
    return by_descriptor_[index];
  }

  void count_open(int folder, const char* path) noexcept;

  static FileCalls instance_;

  const Recorder* recorder_ = nullptr;
  std::atomic<const ThreadRecorder*> main_;
  std::atomic<int> descriptors_in_use_;
  alignas(64) struct {
    Count since;
    std::atomic<Operation> operation;
    std::atomic<int> descriptor;
    std::atomic<const char*> path;
    std::atomic<std::uintptr_t> ip, sp, fp;
  } main_call_;
  Counters not_programs_;
  Counters on_names_;
  Count name_calls_;
  Count opens_;
  /// The registers of a HyperLogLog sketch of the paths.
  std::array<std::atomic<std::uint8_t>, 4096> sketch_;
  std::atomic<std::uint32_t> folder_changes_;
  Count changes_;
  struct KeptChange {
    /// The change's number plus one, or zero while it is being written.
    Count stamp;
    Change change;
  };
  std::array<KeptChange, kKeptChanges> kept_changes_;
  std::array<Counters, kDescriptors> by_descriptor_;
};

}  // namespace taushim
