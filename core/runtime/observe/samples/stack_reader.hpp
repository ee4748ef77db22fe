#pragma once

#include <unordered_map>

#include "core/runtime/observe/kernel/kernel_accounts.hpp"
#include "core/runtime/observe/samples/module_changes.hpp"
#include "core/runtime/observe/samples/sample_source.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

/// Unwinds the program's stacks on the observer's thread. On the main thread of a Python program, the
/// script's lines take the place of the interpreter's frames.
class StackReader {
 public:
  struct Stack {
    /// Innermost first, without our own frames. Inside an MPI call they begin at its caller.
    std::vector<Code> codes;
    bool is_whole = false;
    bool is_in_mpi = false;
    bool is_in_file_call = false;
    /// In the runtime of an accelerator, outside MPI and file calls.
    bool is_in_device = false;
    /// The thread is doing our work, or is one that we or MPI started.
    bool is_ours = false;
    /// The runtime of an accelerator started the thread.
    bool is_of_device = false;
    /// Whose code the outermost frame is, if the stack is whole.
    CodeKind started_by = CodeKind::application;
    /// The thread waits in the OpenMP runtime, and whether it does so in libc.
    bool is_idle = false;
    bool yields = false;
  };

  /// Call this on the main thread. libunwind must be loaded.
  explicit StackReader(Recorder& recorder);

  /// Call this before each batch of samples.
  void begin_batch() { modules_.update(recorder_); }
  /// Call this before the observer's thread ends or sleeps, unless it may hold descriptors.
  void close_memory() { memory_.reset(); }
  const OwnMemory& memory() { return memory_ ? *memory_ : memory_.emplace(); }

  [[nodiscard]] bool has_python() const { return python_thread_ != 0; }
  /// The lines that the main thread is in now, innermost first. Empty if it runs no Python.
  std::vector<Code> python_lines();

  /// `lines` are those of the sample's moment.
  Stack of_sample(const StackSample& sample, std::span<const Code> lines);
  /// For a thread that sleeps in `call`. Nothing if it has woken meanwhile.
  std::optional<Stack> of_sleeper(pid_t thread, const kernel::SystemCall& call, bool is_main);
  /// These two are for a thread that waits for ours. The second tells whether it does so in a signal handler.
  Stack of_waiter(const Registers& registers, bool is_main);
  std::optional<Registers> interrupted_by_signal(const Registers& registers);

  /// The id of the stack's callers, without the innermost ones that are libc's.
  std::uint32_t callers_outside_libc(const Stack& stack);
  [[nodiscard]] bool has_seen_device() const { return has_seen_device_; }

 private:
  Stack unwind(const StackSample& sample, std::span<const Code> lines, bool lacks_frame_pointer);
  void find_openmp_wait(Stack& stack, std::span<const void* const> addresses);
  void put_python_in(Stack& stack, std::span<const void* const> addresses, std::span<const Code> lines) const;
  std::uintptr_t find_frame(const StackSample& sample, const Registers& at);

  Recorder& recorder_;
  const std::uintptr_t python_thread_;
  Unwinder unwinder_;
  std::uint32_t unloads_ = 0;
  ModuleChanges modules_;
  std::optional<OwnMemory> memory_;
  /// By `PythonFrame::identity`, each with whether it is a line of Python's import machinery.
  std::unordered_map<std::uint64_t, std::pair<Code, bool>> lines_;
  std::vector<PythonFrame> last_frames_;
  /// Whether each address in the OpenMP runtime lies in a function that never waits.
  std::unordered_map<const void*, bool> never_waits_;
  bool has_seen_device_ = false;
};

}  // namespace taushim
