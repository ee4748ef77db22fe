#include "core/runtime/observe/samples/stack_reader.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "core/base/changes.hpp"

namespace taushim {
namespace {

constexpr std::size_t kCopiedBytes = std::size_t{32} << 10;

auto is_kind(CodeKind kind) {
  return [kind](const Code& code) { return code.kind == kind; };
}

template <class Word = std::uintptr_t>
std::optional<Word> word_in(std::string_view bytes, std::uintptr_t at) {
  Word word = 0;
  if (at >= bytes.size() || bytes.size() - at < sizeof word) return std::nullopt;
  std::memcpy(&word, bytes.data() + at, sizeof word);
  return word;
}

// Queries, and the calls that hand out a loop's iterations.
bool is_openmp_work(const void* address) {
  Dl_info place{};
  if (dladdr(static_cast<const char*>(address) - 1, &place) == 0 || place.dli_sname == nullptr) return false;
  const std::string_view name = place.dli_sname;
  const auto has = [&](const char* part) { return name.find(part) != std::string_view::npos; };
  return std::ranges::any_of(
             std::array{"omp_get_", "omp_in_", "_global_thread_", "__kmpc_dispatch_", "__kmpc_for_static_"},
             has) ||
         (has("GOMP_loop_") && !has("_end") && !has("ordered"));
}

// Whether the instruction before `address` may be a call of `function`. This knows only x86-64, since
// AArch64's unwind tables need the frame pointer only in functions that allocate on the stack.
bool may_follow_call_of(std::uintptr_t function, std::uintptr_t address, const OwnMemory& memory) {
  // Any other word may point into a device or a mapped file, which must not be read.
  const std::string code = find_function_start(address - 1) != 0 ? memory.copy(address - 7, 7) : "";
  if (code.size() != 7) return false;
  const auto byte = [&](std::size_t back) { return static_cast<std::uint8_t>(code[7 - back]); };
  if (byte(5) != 0xE8) {
    const auto is_indirect_call = [&](std::size_t length) {
      return byte(length) == 0xFF && (byte(length - 1) & 0x38) == 0x10;
    };
    return std::ranges::any_of(std::array<std::size_t, 4>{2, 3, 6, 7}, is_indirect_call);
  }
  const std::uintptr_t target =
      address + static_cast<std::uintptr_t>(std::intptr_t{word_in<std::int32_t>(code, 3).value_or(0)});
  // A call into another library goes to a jump through the offset table.
  return target == function || (extent_of_module(std::bit_cast<const void*>(target)).size != 0 &&
                                memory.copy(target, 7).find("\xFF\x25") != std::string::npos);
}

}  // namespace

StackReader::StackReader(Recorder& recorder)
    : recorder_(recorder), python_thread_(recorder.callers().python_thread()) {}

std::vector<Code> StackReader::python_lines() {
  constexpr std::size_t kMostLines = 16384, kMostFrames = 192;
  if (!has_python()) return {};
  const PythonStack& python = *recorder_.callers().python();
  memory().forget();
  ReadableMemory objects(memory());
  std::vector<PythonFrame> frames(kMostFrames);
  frames.resize(python.read(objects, python_thread_, frames, last_frames_));
  std::vector<Code> lines;
  std::vector<std::ptrdiff_t> importing;
  for (const PythonFrame& frame : last_frames_ = std::move(frames)) {
    auto known = lines_.find(frame.identity);
    // A program may generate code without end. The frames that have no room are left out.
    if (known == lines_.end() && lines_.size() == kMostLines) continue;
    if (known == lines_.end()) {
      const Frame line = python.describe(objects, frame);
      known = lines_
                  .try_emplace(frame.identity, Code{recorder_.sites().add_frame(line).value()},
                               line.module.starts_with("<frozen importlib"))
                  .first;
    }
    if (known->second.second) importing.push_back(std::ssize(lines));
    lines.push_back(known->second.first);
  }
  // Imports nest so deeply and so variously that they would fill the tree of callers before the real work
  // begins. What counts is the line that began them, and the two innermost steps, which tell what they do.
  if (importing.size() > 3) lines.erase(lines.begin() + importing[1] + 1, lines.begin() + importing.back());
  return lines;
}

StackReader::Stack StackReader::of_sample(const StackSample& sample, std::span<const Code> lines) {
  return unwind(sample, lines, false);
}

std::optional<StackReader::Stack> StackReader::of_sleeper(pid_t thread, const kernel::SystemCall& call,
                                                          bool is_main) {
  if (call.sp == 0) return std::nullopt;
  const std::string copy = memory().copy(call.sp, kCopiedBytes);
  const std::vector<Code> lines = is_main ? python_lines() : std::vector<Code>();
  if (kernel::system_call_of(thread) != call) return std::nullopt;
  const Registers registers{.ip = call.ip + (call.number < 0 ? 1 : 0), .sp = call.sp};
  return unwind({.registers = registers, .stack = copy, .time_ns = UINT64_MAX}, lines, true);
}

StackReader::Stack StackReader::of_waiter(const Registers& registers, bool is_main) {
  const std::string copy = memory().copy(registers.sp, kCopiedBytes);
  return unwind({.registers = registers, .stack = copy, .time_ns = UINT64_MAX},
                is_main ? python_lines() : std::vector<Code>(), false);
}

std::optional<Registers> StackReader::interrupted_by_signal(const Registers& registers) {
  memory().forget();
  ReadableMemory stack(memory());
  return unwinder_.interrupted_by_signal(registers,
                                         [&](std::uintptr_t address) { return stack.read(address); });
}

// The kernel does not tell a sleeping thread's frame pointer. It points just below the function's return
// address, so we search the stack for that.
std::uintptr_t StackReader::find_frame(const StackSample& sample, const Registers& at) {
  constexpr std::uintptr_t kAlignment = 16, kNearby = 1 << 24;
  const std::uintptr_t function = find_function_start(at.ip - 1);
  for (std::uintptr_t frame = (at.sp + kAlignment - 1) / kAlignment * kAlignment; function != 0;
       frame += kAlignment) {
    const auto address = word_in(sample.stack, frame + sizeof frame - sample.registers.sp);
    if (!address) break;
    const bool may_be_code =
        *address > kSmallPage && *address >> 47 == 0 && *address - frame + kNearby > 2 * kNearby;
    if (may_be_code && may_follow_call_of(function, *address, memory())) return frame;
  }
  return 0;
}

StackReader::Stack StackReader::unwind(const StackSample& sample, std::span<const Code> lines,
                                       bool lacks_frame_pointer) {
  if (note_change(unloads_, recorder_.unloads().count())) {
    unwinder_.forget_rules();
    never_waits_.clear();
  }
  std::array<const void*, 80> all{};
  std::size_t depth = 0;
  std::optional<Frame> unloaded;
  const auto visit = [&](const void* address) {
    // The module was unloaded, and its unwind tables with it, so the walk ends here.
    if (modules_.has_changed(address, sample.time_ns) && sample.time_ns != UINT64_MAX)
      return unloaded = modules_.earlier_meaning(address, sample.time_ns), false;
    all[depth++] = address;
    return depth < all.size() && (lines.empty() || !recorder_.callers().python()->is_main_loop(address));
  };
  Stack stack;
  stack.is_whole =
      sample.registers.ip != 0 &&
      unwinder_.walk(
          sample.registers,
          [&](std::uintptr_t address) { return word_in(sample.stack, address - sample.registers.sp); }, visit,
          [&](const Registers& at) { return lacks_frame_pointer ? find_frame(sample, at) : 0; });
  std::vector<Code>& codes = stack.codes;
  codes = recorder_.callers().describe({all.data(), depth}, stack.is_whole);
  const std::span addresses(all.data(), codes.size());
  if (stack.is_whole) stack.started_by = codes.back().kind;
  const bool has_wrapper = std::ranges::any_of(codes, is_kind(CodeKind::wrapper));
  stack.is_in_mpi =
      has_wrapper || (!stack.is_whole && std::ranges::any_of(codes, is_kind(CodeKind::mpi_library)));
  // Our wrapper of a libc function lies between the program and libc.
  const auto ours = std::ranges::find_if(codes, is_kind(CodeKind::taushim));
  stack.is_in_file_call =
      !stack.is_in_mpi && ours != codes.end() && std::all_of(codes.begin(), ours, is_kind(CodeKind::libc));
  stack.is_ours = stack.started_by == CodeKind::taushim || stack.started_by == CodeKind::mpi_library;
  stack.is_in_device =
      !stack.is_in_mpi && !stack.is_in_file_call && std::ranges::any_of(codes, is_kind(CodeKind::device));
  has_seen_device_ |= stack.is_in_device;
  // A thread of std::thread begins in the C++ runtime, and only then in its owner's code.
  const auto outermost = std::span(codes).last(std::min<std::size_t>(codes.size(), 2));
  stack.is_of_device = stack.is_whole && !outermost.empty() &&
                       (stack.started_by == CodeKind::device || (stack.started_by == CodeKind::cxx_runtime &&
                                                                 outermost.front().kind == CodeKind::device));
  if (!stack.is_in_mpi) find_openmp_wait(stack, addresses);

  if (stack.is_in_mpi && !has_wrapper) codes.clear();
  put_python_in(stack, addresses, lines);
  if (unloaded && lines.empty())
    codes.push_back({recorder_.sites().add_frame(*unloaded).value(), kind_of_module(unloaded->module)});
  codes.erase(codes.begin(), std::find_if(codes.rbegin(), codes.rend(), is_kind(CodeKind::wrapper)).base());
  std::erase_if(codes, is_kind(CodeKind::taushim));
  if (stack.is_in_mpi && !lines.empty()) std::erase_if(codes, is_kind(CodeKind::mpi4py));
  return stack;
}

void StackReader::find_openmp_wait(Stack& stack, std::span<const void* const> addresses) {
  constexpr std::size_t kMostAddresses = 4096;
  const std::vector<Code>& codes = stack.codes;
  const auto first =
      static_cast<std::size_t>(std::ranges::find_if_not(codes, is_kind(CodeKind::libc)) - codes.begin());
  if (never_waits_.size() > kMostAddresses) never_waits_.clear();
  for (std::size_t i = first; i < codes.size() && codes[i].kind == CodeKind::openmp; ++i) {
    const auto [known, is_new] = never_waits_.try_emplace(addresses[i]);
    if (is_new) known->second = is_openmp_work(addresses[i]);
    stack.is_idle = !known->second;
    if (known->second) break;
  }
  stack.yields = stack.is_idle && first != 0;
}

// Native frames stay if the innermost line called them. The interpreter's own work, with what it asks of
// libc, is that line's.
void StackReader::put_python_in(Stack& stack, std::span<const void* const> addresses,
                                std::span<const Code> lines) const {
  if (lines.empty()) return;
  const PythonStack& python = *recorder_.callers().python();
  const bool has_main_loop = !addresses.empty() && python.is_main_loop(addresses.back());
  std::vector<Code> mixed;
  for (std::size_t i = 0; i < stack.codes.size(); ++i) {
    if (!python.is_interpreter(addresses[i])) {
      mixed.push_back(stack.codes[i]);
    } else if (!has_main_loop) {
      break;
    }
  }
  while (!mixed.empty() && (mixed.back().kind == CodeKind::libc || mixed.back().kind == CodeKind::taushim))
    mixed.pop_back();
  mixed.insert(mixed.end(), lines.begin(), lines.end());
  stack.codes = std::move(mixed);
  stack.is_whole = true;
}

std::uint32_t StackReader::callers_outside_libc(const Stack& stack) {
  return recorder_.callers().id_of(
      {std::ranges::find_if_not(stack.codes, is_kind(CodeKind::libc)), stack.codes.end()},
      CallerTree::kRoomForCalls);
}

}  // namespace taushim
