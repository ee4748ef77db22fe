#include "core/runtime/record/path_recorder.hpp"

#include "core/base/guest.hpp"
#include "core/format/record_bytes.hpp"
#include "core/format/record_walk.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

PathRecorder::Stack PathRecorder::stack_outside(const void* caller, std::span<const PythonFrame> scripts) {
  const PythonStack* const python = recorder_.callers().python();
  std::size_t inner = 0, depth = 0;
  bool has_passed_caller = false, is_under_python = false;
  const bool is_whole = unwinder_.walk_own_stack([&](const void* address) {
    if (!has_passed_caller && address != caller) return ++inner <= Unwinder::kMostInnerFrames;
    // The interpreter's own frames say nothing that the script's do not.
    is_under_python = !scripts.empty() && python->is_interpreter(address);
    if (is_under_python) return false;
    if (std::exchange(has_passed_caller, true)) native_frames_[depth++] = address;
    return depth < native_frames_.size();
  });
  return {{native_frames_.data(), depth}, scripts.first(is_under_python ? scripts.size() : 0), is_whole};
}

[[gnu::noinline]] format::Path& PathRecorder::path_to(std::uint32_t site, const void* caller) {
  const PythonStack* const python = recorder_.callers().python();
  const std::span scripts(
      python_frames_.data(),
      python != nullptr ? python->read(python_objects_, python->this_thread(), python_frames_) : 0);
  if (caller == nullptr)
    return path_of(site, {{}, scripts.subspan(scripts.empty() ? 0 : 1)}, python_objects_);
  // Python's frames are on the heap, so the stack's words do not tell them.
  if (!scripts.empty()) return path_of(site, stack_outside(caller, scripts), python_objects_);

  const StackKey key{__builtin_frame_address(0), caller, site};
  if (format::Path* const known = memo_.find(key)) return *known;
  format::Path& path = path_of(site, stack_outside(caller, {}), python_objects_);
  // Many paths occur only once, while the program sets itself up.
  if (path.exact.calls != 0 || path.sampled.ticks != 0) memo_.remember(key, unwinder_.trail(), path);
  return path;
}

format::Path* PathRecorder::path_to_file_call(const Registers& registers, const OwnMemory& memory,
                                              std::uintptr_t python_thread,
                                              const std::function<bool()>& holds_still) {
  memory.forget();
  const std::string copy = memory.copy(registers.sp, std::size_t{16} << 10);
  const bool has_held_still = holds_still();
  ReadableMemory live(memory);
  const auto read = [&](std::uintptr_t address) -> std::optional<std::uintptr_t> {
    const std::uintptr_t at = address - registers.sp;
    if (at >= copy.size() || copy.size() - at < sizeof at) return live.read(address);
    std::string_view word = std::string_view(copy).substr(at);
    return format::take<std::uintptr_t>(word);
  };
  const PythonStack* const python = python_thread != 0 ? recorder_.callers().python() : nullptr;
  const std::span scripts(python_frames_.data(),
                          python != nullptr ? python->read(live, python_thread, python_frames_) : 0);
  std::size_t depth = 0;
  bool is_under_python = false;
  const bool is_whole = unwinder_.walk(registers, read, [&](const void* address) {
    is_under_python = !scripts.empty() && python->is_interpreter(address);
    if (!is_under_python) native_frames_[depth++] = address;
    return !is_under_python && depth < native_frames_.size();
  });
  // If a walk reached the outermost frame, the stack is very unlikely to have changed while we read it.
  if (!is_whole && !(is_under_python ? holds_still() : has_held_still)) return nullptr;
  return &path_of(
      0, {{native_frames_.data(), depth}, scripts.first(is_under_python ? scripts.size() : 0), is_whole},
      live);
}

format::Path& PathRecorder::path_of(std::uint32_t site, const Stack& stack, ReadableMemory& python_objects) {
  constexpr std::size_t kMostStacks = 4096;
  std::uint64_t key = 1;
  for (const void* address : stack.native) key = mixed(key, reinterpret_cast<std::uintptr_t>(address));
  for (const PythonFrame& frame : stack.python) key = mixed(key, frame.identity);
  auto callers = callers_by_stack_.find(key);
  if (callers == callers_by_stack_.end()) {
    const GuestScope guest;
    if (callers_by_stack_.size() == kMostStacks) callers_by_stack_.clear();
    callers = callers_by_stack_.emplace(key, add_callers(stack, site == 0, python_objects)).first;
  }

  format::Path*& record = records_[std::uint64_t{site} << 32 | callers->second];
  if (record == nullptr) {
    const GuestScope guest;
    const format::Path fresh{{format::Path::kKind}, site, callers->second};
    record = static_cast<format::Path*>(recorder_.block().append(format::bytes_of(fresh)));
  }
  if (record == nullptr) throw std::bad_alloc();
  return *record;
}

std::uint32_t PathRecorder::add_callers(const Stack& stack, bool is_file_call,
                                        ReadableMemory& python_objects) {
  CallerTree& tree = recorder_.callers();
  std::vector<Code> codes = tree.describe(stack.native, stack.is_whole);
  // The only caller is libc's start-up code, so the call was made directly in `main` or a thread's function.
  if (stack.is_whole && codes.size() == 1 && codes[0].kind == CodeKind::libc) codes.clear();
  std::erase_if(codes, [](const Code& code) { return code.kind == CodeKind::mpi4py; });
  // A stream's system call is made several frames inside libc.
  const auto is_libc = [](const Code& code) { return code.kind == CodeKind::libc; };
  if (is_file_call) codes.erase(codes.begin(), std::ranges::find_if_not(codes, is_libc));
  for (const PythonFrame& frame : stack.python)
    codes.push_back(
        {recorder_.sites().add_frame(recorder_.callers().python()->describe(python_objects, frame)).value()});

  const std::uint32_t callers = tree.id_of(codes, CallerTree::kRoomForCalls);
  if (callers == 0 && !codes.empty())
    recorder_.annotations().add_note(
        "the program has more paths of callers than there is room for, so some are left out");
  return callers;
}

std::optional<PythonFrame> PathRecorder::python_caller() {
  const PythonStack* const python = recorder_.callers().python();
  PythonFrame frame;
  return python != nullptr && python->read(python_objects_, python->this_thread(), {&frame, 1}) == 1
             ? std::optional(frame)
             : std::nullopt;
}

Frame PathRecorder::describe(const PythonFrame& frame) {
  return recorder_.callers().python()->describe(python_objects_, frame);
}

void PathRecorder::forget_addresses() {
  unwinder_.forget_rules();
  memo_.clear();
  callers_by_stack_.clear();
}

}  // namespace taushim
