#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "core/runtime/record/recorder.hpp"

namespace taushim {

/// Times the application's file calls outside MPI, by file. The shim's stand-ins for libc's functions call
/// `begin` and `end`, from any thread and from signal handlers, so those neither allocate nor wait.
class FileCalls {
 public:
  using Operation = format::FileOperation;

  struct Call {
    Operation operation;
    /// For an open, the folder's.
    int descriptor;
    /// Only for an open.
    const char* path;
    const void* caller;
    /// What `begin` leaves for `end`.
    Ticks start;
    std::uint32_t file;
  };

  /// With a call that is in progress on the main thread.
  struct Totals {
    Ticks main = 0;
    Ticks others = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
    bool is_main_in_call = false;
  };

  explicit FileCalls(Recorder& recorder) : recorder_(recorder) {}

  /// On the thread that started MPI, which is then the main one.
  void start(ThreadRecorder& main) noexcept;
  void stop() noexcept { main_ = nullptr; }

  /// `thread` is the caller's, or null. False if the call is not to be timed.
  bool begin(Call& call, const ThreadRecorder* thread) noexcept;
  /// After an open, `call.descriptor` is its result.
  void end(const Call& call, ThreadRecorder* thread, std::uint64_t bytes_read,
           std::uint64_t bytes_written) noexcept;

  /// The rest is for the observer's thread.
  [[nodiscard]] Totals totals(Ticks now) const;
  /// The main thread has been seen elsewhere, so a jump or a cancellation has left its call.
  void abandon_main_call() noexcept { main_call_.since = 0; }
  /// Brings the live block up to date.
  void publish(Ticks now);

 private:
  using Count = std::atomic<std::uint64_t>;

  struct Entry {
    Count ticks = 0;
    Count bytes_read = 0;
    Count bytes_written = 0;
    /// Counts the files that have been given an entry. Zero while this one is unused, or its path is being
    /// written.
    std::atomic<std::uint64_t> serial = 0;
    format::PathText path{};
  };

  /// The main thread's calls on one file in close succession.
  struct Streak {
    /// Of the call in progress, or zero.
    Count since = 0;
    Count begin = 0;
    Count end = 0;
    Count busy = 0;
    std::atomic<std::uint32_t> file = 0;
    std::atomic<Operation> operation = Operation::opening;
    format::PathText opened_path{};
  };

  /// Entry 0 takes the files that have none of their own.
  static constexpr std::uint32_t kEntries = 128;
  static constexpr std::uint32_t kNoFile = 255;

  std::atomic<std::uint64_t>& memo_of(int descriptor) {
    return by_descriptor_[static_cast<unsigned>(descriptor) % by_descriptor_.size()];
  }
  std::uint32_t file_of(int descriptor) noexcept;
  std::uint32_t entry_for(std::string_view path) noexcept;
  void forget_descriptors() noexcept;
  [[nodiscard]] bool goes_on(Ticks now) const;
  void begin_on_main(const Call& call) noexcept;
  void publish_main_call(Ticks now);

  Recorder& recorder_;
  std::atomic<const ThreadRecorder*> main_ = nullptr;
  /// The part of the main thread's stack on which there is room to look up callers.
  AddressRange roomy_stack_;
  /// The descriptor plus one, and in the lowest byte its entry.
  std::array<std::atomic<std::uint64_t>, 256> by_descriptor_{};
  std::atomic_flag is_naming_;
  std::uint64_t serial_ = 0;
  std::array<Entry, kEntries> entries_;
  Count main_ticks_ = 0;
  Count other_ticks_ = 0;
  Count bytes_read_ = 0;
  Count bytes_written_ = 0;
  Streak main_call_;

  /// By entry: its record, and the serial whose path that has.
  std::array<std::pair<format::File*, std::uint64_t>, kEntries> records_{};
  format::FileCall* call_record_ = nullptr;
};

}  // namespace taushim
