#include "core/runtime/record/path_recorder.hpp"

#include "core/base/guest.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

PathRecorder::Stack PathRecorder::stack_outside(const void* caller, bool includes_caller) {
  const PythonStack* const python = recorder_.python();
  const std::span scripts(python_frames_.data(),
                          python != nullptr ? python->read(python_objects_, python_frames_) : 0);
  if (caller == nullptr) return {{}, scripts.subspan(scripts.empty() ? 0 : 1)};

  std::size_t inner = 0, depth = 0;
  bool has_passed_caller = false, is_under_python = false;
  const bool is_whole = unwinder_.walk_own_stack([&](const void* address) {
    if (!has_passed_caller && address != caller) return ++inner <= Unwinder::kMostInnerFrames;
    // The interpreter's own frames say nothing that the script's do not.
    is_under_python = !scripts.empty() && python->is_interpreter(address);
    if (is_under_python) return false;
    if (std::exchange(has_passed_caller, true) || includes_caller) native_frames_[depth++] = address;
    return depth < native_frames_.size();
  });
  return {{native_frames_.data(), depth}, scripts.first(is_under_python ? scripts.size() : 0), is_whole};
}

format::Path& PathRecorder::path_to(std::uint32_t site, const void* caller) {
  constexpr std::size_t kMostStacks = 4096;
  const Stack stack = stack_outside(caller, site == 0);
  std::uint64_t key = 1;
  for (const void* address : stack.native) key = mixed(key, reinterpret_cast<std::uintptr_t>(address));
  for (const PythonFrame& frame : stack.python) key = mixed(key, frame.identity);
  auto callers = callers_by_stack_.find(key);
  if (callers == callers_by_stack_.end()) {
    const GuestScope guest;
    if (callers_by_stack_.size() == kMostStacks) callers_by_stack_.clear();
    callers = callers_by_stack_.emplace(key, add_callers(stack)).first;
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

std::uint32_t PathRecorder::add_callers(const Stack& stack) {
  CallerTree& tree = recorder_.callers();
  std::vector<Code> codes = tree.describe(stack.native, stack.is_whole);
  // The call is in the function that libc started.
  if (stack.is_whole && codes.size() == 1 && codes[0].kind == CodeKind::libc) codes.clear();
  std::erase_if(codes, [](const Code& code) { return code.kind == CodeKind::mpi4py; });
  for (const PythonFrame& frame : stack.python)
    codes.push_back({recorder_.add_frame(describe(frame)).value()});

  const std::uint32_t callers = tree.id_of(codes, CallerTree::kRoomForCalls);
  if (callers == 0 && !codes.empty())
    recorder_.add_note("the program has more paths of callers than there is room for, so some are left out");
  return callers;
}

std::optional<PythonFrame> PathRecorder::python_caller() {
  const PythonStack* const python = recorder_.python();
  PythonFrame frame;
  return python != nullptr && python->read(python_objects_, {&frame, 1}) == 1 ? std::optional(frame)
                                                                              : std::nullopt;
}

Frame PathRecorder::describe(const PythonFrame& frame) {
  return recorder_.python()->describe(python_objects_, frame);
}

void PathRecorder::forget_addresses() {
  unwinder_.forget_rules();
  callers_by_stack_.clear();
}

}  // namespace taushim
