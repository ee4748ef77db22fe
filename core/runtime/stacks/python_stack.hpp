#pragma once

#include <optional>
#include <span>

#include "core/format/frame.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"
#include "core/runtime/stacks/readable_memory.hpp"

namespace taushim {

struct PythonFrame {
  /// The address of the code object, and which of its instructions is running.
  std::uintptr_t code = 0;
  std::intptr_t instruction = 0;
  /// Equal for frames at the same instruction of the same code, even if code objects' addresses are reused.
  std::uint64_t identity = 0;
  /// Where the interpreter keeps the frame.
  std::uintptr_t address = 0;
};

/// Reads a thread's frames in CPython, by the layout of its version, and without the GIL. The frames of a
/// thread that is inside a call from the interpreter hold still. Those of a running one may change meanwhile,
/// which at worst ends the stack early or gives a line that it ran a moment ago.
class PythonStack {
 public:
  struct Layout;

  /// Nothing if the process has no CPython. Throws, with the version, if it has one that we do not know.
  static std::optional<PythonStack> find();

  [[nodiscard]] bool is_interpreter(const void* address) const { return interpreter_.contains(address); }
  /// Whether `address` lies in the function that runs Python's instructions.
  [[nodiscard]] bool is_main_loop(const void* address) const { return main_loop_.contains(address); }
  /// The calling thread's PyThreadState, or zero.
  [[nodiscard]] std::uintptr_t this_thread() const {
    return reinterpret_cast<std::uintptr_t>(state_of_this_thread_());
  }
  /// Fills `frames`, innermost first, and returns how many there are. Outer frames that have not moved since
  /// the `earlier` reading are taken from it, which spares most of the reads of a deep stack.
  std::size_t read(ReadableMemory& memory, std::uintptr_t thread, std::span<PythonFrame> frames,
                   std::span<const PythonFrame> earlier = {}) const;
  /// The frame must still be on the stack.
  [[nodiscard]] Frame describe(ReadableMemory& memory, const PythonFrame& frame) const;

 private:
  PythonStack() = default;

  const Layout* layout_ = nullptr;
  void* (*state_of_this_thread_)() = nullptr;
  std::uintptr_t code_type_ = 0;
  AddressRange interpreter_;
  AddressRange main_loop_;
};

}  // namespace taushim
