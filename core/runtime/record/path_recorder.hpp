#pragma once

#include <array>
#include <unordered_map>

#include "core/runtime/record/pair_index.hpp"
#include "core/runtime/record/python_stack.hpp"
#include "core/runtime/record/unwinder.hpp"

namespace taushim {

class Recorder;

/// Finds out through which callers one thread has come. Throws where memory or the block runs out.
class PathRecorder {
 public:
  explicit PathRecorder(Recorder& recorder) : recorder_(recorder) {}

  /// The path by which the thread has come to the MPI call at `site`, which returns to `caller`. That is null
  /// for a site in Python. For a file call `site` is zero.
  format::Path& path_to(std::uint32_t site, const void* caller);

  /// The line of Python that the thread is in, if any.
  std::optional<PythonFrame> python_caller();
  Frame describe(const PythonFrame& frame);

  Unwinder& unwinder() { return unwinder_; }
  void forget_addresses();

 private:
  struct Stack {
    std::span<const void* const> native;
    /// These lie outside the native frames.
    std::span<const PythonFrame> python;
    bool is_whole = false;
  };

  Stack stack_outside(const void* caller, bool includes_caller);
  std::uint32_t add_callers(const Stack& stack);

  Recorder& recorder_;
  Unwinder unwinder_;
  ReadableMemory python_objects_;
  // Here, since the application's stack may be small.
  std::array<const void*, 64> native_frames_{};
  std::array<PythonFrame, 32> python_frames_{};
  /// By a hash of the stack outside the site, which many sites share.
  std::unordered_map<std::uint64_t, std::uint32_t> callers_by_stack_;
  /// By site and callers.
  std::unordered_map<std::uint64_t, format::Path*> records_;
};

}  // namespace taushim
