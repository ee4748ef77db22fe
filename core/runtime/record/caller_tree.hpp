#pragma once

#include <map>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/runtime/record/block/site_table.hpp"
#include "core/runtime/record/unloads.hpp"
#include "core/runtime/stacks/code_kind.hpp"
#include "core/runtime/stacks/python_stack.hpp"

namespace taushim {

/// A code address, in the form that the data file stores.
struct Code {
  format::Frame frame;
  CodeKind kind = CodeKind::application;
};

/// The process's tree of `Caller` records, and what threads need to add to it. Any thread may use it. It
/// throws where memory or the block runs out.
class CallerTree {
 public:
  /// Samples stop adding callers first, so that those of MPI calls still find room.
  static constexpr std::size_t kRoomForSamples = 4096;
  static constexpr std::size_t kRoomForCalls = 8192;

  CallerTree(LiveBlock& block, SiteTable& sites, const Unloads& unloads)
      : block_(block), sites_(sites), unloads_(unloads) {}

  /// Turns on the recording of call paths. libunwind must be loaded.
  void begin_paths() { records_paths_ = true; }
  [[nodiscard]] bool records_paths() const { return records_paths_.load(std::memory_order_acquire); }
  /// Makes paths show Python frames instead of the interpreter's native frames. Call this at most once.
  void use_python(const PythonStack& python) { python_ = &python_storage_.emplace(python); }
  [[nodiscard]] const PythonStack* python() const { return python_.load(std::memory_order_acquire); }
  /// The calling thread's PyThreadState, or zero.
  [[nodiscard]] std::uintptr_t python_thread() const {
    return python() != nullptr ? python()->this_thread() : 0;
  }

  /// Locates each of `addresses`, innermost first. If the stack `is_whole`, the frames that start the process
  /// or the thread are left out.
  std::vector<Code> describe(std::span<const void* const> addresses, bool is_whole);
  /// The id of the innermost caller in `stack`, ignoring our own frames. Adds any callers that the tree
  /// lacks, but returns zero if the tree would then have more than `room`.
  std::uint32_t id_of(std::span<const Code> stack, std::size_t room);

 private:
  Code code_at(const void* address);

  LiveBlock& block_;
  SiteTable& sites_;
  const Unloads& unloads_;
  std::atomic<bool> records_paths_ = false;
  std::optional<PythonStack> python_storage_;
  std::atomic<const PythonStack*> python_ = nullptr;
  std::mutex mutex_;
  std::unordered_map<const void*, Code> codes_;
  /// The count of unloads at which `codes_` was last emptied.
  std::uint32_t known_unloads_ = 0;
  /// By parent, module and offset.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>, std::uint32_t> ids_;
};

}  // namespace taushim
