#pragma once

#include <array>
#include <functional>
#include <unordered_map>

#include "core/base/pair_index.hpp"
#include "core/runtime/record/stack_memo.hpp"
#include "core/runtime/stacks/python_stack.hpp"
#include "core/runtime/stacks/unwinder.hpp"

namespace taushim {

class Recorder;

/// Finds and records the call paths of one thread. Throws if memory or the block runs out.
class PathRecorder {
 public:
  explicit PathRecorder(Recorder& recorder) : recorder_(recorder) {}

  /// The path by which this thread reached the MPI call at `site`. `caller` is the call's return address, or
  /// null for a site in Python.
  format::Path& path_to(std::uint32_t site, const void* caller);

  /// The path of another thread, which is in a file call and will return with `registers`. `holds_still` says
  /// whether that call is still in progress. Null if the call ended before the stack was read.
  format::Path* path_to_file_call(const Registers& registers, const OwnMemory& memory,
                                  std::uintptr_t python_thread, const std::function<bool()>& holds_still);

  /// The line of Python that the thread is in, if any.
  std::optional<PythonFrame> python_caller();
  Frame describe(const PythonFrame& frame);

  Unwinder& unwinder() { return unwinder_; }
  void forget_addresses();

 private:
  struct Stack {
    std::span<const void* const> native;
    /// The Python frames, which are the callers of the native ones.
    std::span<const PythonFrame> python;
    bool is_whole = false;
  };

  Stack stack_outside(const void* caller, std::span<const PythonFrame> scripts);
  format::Path& path_of(std::uint32_t site, const Stack& stack, ReadableMemory& python_objects);
  std::uint32_t add_callers(const Stack& stack, bool is_file_call, ReadableMemory& python_objects);

  Recorder& recorder_;
  Unwinder unwinder_;
  StackMemo<format::Path> memo_;
  ReadableMemory python_objects_;
  // These buffers are members, since the application's stack may be small.
  std::array<const void*, 64> native_frames_{};
  std::array<PythonFrame, 32> python_frames_{};
  /// Caller ids, by a hash of the stack above the site. Many sites share such a stack.
  std::unordered_map<std::uint64_t, std::uint32_t> callers_by_stack_;
  /// By site and callers.
  std::unordered_map<std::uint64_t, format::Path*> records_;
};

}  // namespace taushim
