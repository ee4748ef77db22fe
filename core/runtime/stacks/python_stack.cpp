#include "core/runtime/stacks/python_stack.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <stdexcept>

#include "core/base/pair_index.hpp"

namespace taushim {

/// Offsets of fields on 64-bit Linux, from each version's headers. Zero marks one that the version lacks,
/// unless noted.
struct PythonStack::Layout {
  std::string_view version;
  /// PyThreadState's `frame`, `cframe` or `current_frame`; and for `cframe`, where that keeps the frame.
  std::uint8_t top_frame;
  std::optional<std::uint8_t> frame_in_cframe;
  // Offsets in a frame. For `code`, zero is a real offset.
  std::uint8_t previous, code, instruction, owner;
  // Offsets in a code object. If `instructions` is zero, a frame has an instruction's index, not its address.
  std::uint8_t first_line, file, name, line_table, instructions;
  // Where a string's characters begin.
  std::uint8_t ascii_text, other_text;
};

namespace {

constexpr auto kLayouts = std::to_array<PythonStack::Layout>({
    {"3.9.", 24, {}, 24, 32, 104, 0, 40, 104, 112, 120, 0, 48, 72},
    {"3.10.", 24, {}, 24, 32, 96, 0, 40, 104, 112, 120, 0, 48, 72},
    {"3.11.", 56, 8, 48, 32, 56, 69, 72, 112, 120, 136, 184, 48, 72},
    {"3.12.", 56, 0, 8, 0, 56, 70, 68, 112, 120, 136, 192, 40, 56},
    {"3.13.", 72, {}, 8, 0, 56, 70, 68, 112, 120, 136, 200, 40, 56},
    {"3.14.", 72, {}, 8, 0, 56, 74, 68, 112, 120, 136, 208, 40, 56},
});

// These offsets are the same in every version.
constexpr std::uintptr_t kTypeOffset = 8, kLength = 16, kBytes = 32, kStateOfString = 32;
// A frame with this owner, or a later one, only marks a call from C.
constexpr std::uint8_t kFirstInnerOwner = 3;
// From 3.14 on, the low bits of a frame's reference to its code are flags.
constexpr std::uintptr_t kReferenceFlags = 3;

// Inlined, because each of Python's MPI calls reads a dozen fields of every frame.
[[gnu::always_inline]] inline std::uintptr_t field(ReadableMemory& memory, std::uintptr_t object,
                                                   std::uintptr_t offset) {
  return memory.read(object + offset).value_or(0);
}

// Mixes in the size of a string or of a bytes object, and up to 32 of its last bytes, which begin at `start`.
std::uint64_t mixed_with_contents(std::uint64_t key, ReadableMemory& memory, std::uintptr_t object,
                                  std::uintptr_t start) {
  // The object may have just been freed, and its size be any number.
  const std::uintptr_t size = std::min<std::uintptr_t>(field(memory, object, kLength), 1 << 22);
  key = mixed(mixed(key, object), size);
  for (std::uintptr_t at = (size - std::min<std::uintptr_t>(size, 25)) / 8 * 8; at < size; at += 8) {
    const std::uintptr_t word = field(memory, object, start + at);
    key = mixed(key, size - at < 8 ? word << 8 * (8 - (size - at)) : word);
  }
  return key;
}

std::string text_of(ReadableMemory& memory, std::uintptr_t string, const PythonStack::Layout& layout) {
  constexpr std::uintptr_t kLongest = 4096;
  const std::uint8_t state = memory.read<std::uint8_t>(string + kStateOfString).value_or(0);
  const unsigned width = state >> 2 & 7;
  const bool is_compact = (state & 32) != 0, is_ascii = (state & 64) != 0;
  const std::uintptr_t length = is_compact ? std::min(field(memory, string, kLength), kLongest) : 0;
  std::string text;
  for (std::uintptr_t i = 0; i < length; ++i) {
    const std::uintptr_t at = string + (is_ascii ? layout.ascii_text : layout.other_text) + i * width;
    const std::uint32_t letter = width == 1   ? memory.read<std::uint8_t>(at).value_or('?')
                                 : width == 2 ? memory.read<std::uint16_t>(at).value_or('?')
                                              : memory.read<std::uint32_t>(at).value_or('?');
    utf8::unchecked::append(letter, std::back_inserter(text));
  }
  return text;
}

// The table of a code object that says how far the line has moved at each instruction.
class LineTable {
 public:
  LineTable(ReadableMemory& memory, std::uintptr_t bytes)
      : memory_(memory),
        at_(bytes + kBytes),
        end_(at_ + std::min<std::uintptr_t>(field(memory, bytes, kLength), 1 << 22)) {}

  /// Python 3.9: pairs of the bytes until the next step, and that step. Its frames count in bytes too.
  int by_steps(std::intptr_t byte) {
    int moved = 0;
    for (std::intptr_t reached = 0; at_ < end_ && (reached += next()) <= byte;)
      moved += static_cast<std::int8_t>(next());
    return moved;
  }

  /// Python 3.10: pairs of a length in bytes and a signed step. Objects/lnotab_notes.txt describes it.
  int by_pairs(std::intptr_t instruction) {
    constexpr int kNoLine = -128;
    int moved = 0;
    for (std::intptr_t reached = 0; at_ < end_ && reached <= 2 * instruction;) {
      reached += next();
      const auto step = static_cast<std::int8_t>(next());
      if (step != kNoLine) moved += step;
    }
    return moved;
  }

  /// Later versions: entries whose first byte alone has its top bit set. Objects/locations.md describes them.
  int by_locations(std::intptr_t instruction) {
    int moved = 0;
    for (std::intptr_t reached = 0; at_ < end_ && reached <= instruction;) {
      const std::uint8_t first = next();
      if ((first & 128) == 0) continue;
      reached += (first & 7) + 1;
      const int form = first >> 3 & 15;
      if (form >= 10 && form <= 12) moved += form - 10;
      if (form == 13 || form == 14) moved += next_signed();
    }
    return moved;
  }

 private:
  std::uint8_t next() { return memory_.read<std::uint8_t>(at_++).value_or(0); }

  int next_signed() {
    unsigned value = 0;
    for (unsigned shift = 0, more = 64; more != 0 && shift < 30; shift += 6) {
      const std::uint8_t part = next();
      value |= (part & 63U) << shift;
      more = part & 64;
    }
    return (value & 1) != 0 ? -static_cast<int>(value >> 1) : static_cast<int>(value >> 1);
  }

  ReadableMemory& memory_;
  std::uintptr_t at_;
  std::uintptr_t end_;
};

}  // namespace

std::optional<PythonStack> PythonStack::find() {
  const auto version_of = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "Py_GetVersion"));
  PythonStack stack;
  // This function only reads a thread-specific value, so it needs neither the GIL nor a running interpreter.
  stack.state_of_this_thread_ =
      reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  stack.code_type_ = reinterpret_cast<std::uintptr_t>(dlsym(RTLD_DEFAULT, "PyCode_Type"));
  const void* const evaluate = dlsym(RTLD_DEFAULT, "_PyEval_EvalFrameDefault");
  dlerror();  // The application must not find our failed look-ups.
  if (version_of == nullptr) return std::nullopt;

  const std::string_view version = version_of();
  const auto* const layout =
      std::ranges::find_if(kLayouts, [&](auto& each) { return version.starts_with(each.version); });
  const bool is_free_threaded = version.find("free-threading") != std::string_view::npos;
  if (layout == kLayouts.end() || is_free_threaded || stack.state_of_this_thread_ == nullptr ||
      stack.code_type_ == 0) {
    throw std::runtime_error(
        fmt::format("the frames of {}Python {} are not known to taushim, so callers are native frames",
                    is_free_threaded ? "free-threaded " : "", version.substr(0, version.find(' '))));
  }
  stack.layout_ = layout;
  Dl_info place{};
  void* symbol = nullptr;
  if (evaluate != nullptr && dladdr1(evaluate, &place, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr)
    stack.main_loop_ = {reinterpret_cast<std::uintptr_t>(evaluate), static_cast<ElfW(Sym)*>(symbol)->st_size};
  stack.interpreter_ = extent_of_module(reinterpret_cast<const void*>(version_of));
  return stack;
}

std::size_t PythonStack::read(ReadableMemory& memory, std::uintptr_t thread, std::span<PythonFrame> frames,
                              std::span<const PythonFrame> earlier) const {
  // Short-lived generated code, whose addresses are reused, is among the innermost frames.
  constexpr std::size_t kFreshFrames = 4;
  const Layout& layout = *layout_;
  std::uintptr_t frame = field(memory, thread, layout.top_frame);
  if (layout.frame_in_cframe) frame = field(memory, frame, *layout.frame_in_cframe);
  std::size_t count = 0;
  for (std::size_t seen = 0; frame != 0 && count < frames.size() && seen < 4 * frames.size();
       ++seen, frame = field(memory, frame, layout.previous)) {
    if (layout.owner != 0 && memory.read<std::uint8_t>(frame + layout.owner) >= kFirstInnerOwner) continue;
    const std::uintptr_t code = field(memory, frame, layout.code) & ~kReferenceFlags;
    const std::intptr_t instruction =
        layout.instructions == 0 ? memory.read<std::int32_t>(frame + layout.instruction).value_or(0)
                                 : static_cast<std::intptr_t>(field(memory, frame, layout.instruction) -
                                                              code - layout.instructions) /
                                       2;
    const auto known = std::ranges::find(earlier, frame, &PythonFrame::address);
    if (count >= kFreshFrames && known != earlier.end() && known->code == code &&
        known->instruction == instruction) {
      frames[count++] = *known;
      continue;
    }
    if (field(memory, code, kTypeOffset) != code_type_) break;
    auto identity = static_cast<std::uint64_t>(instruction) << 32 |
                    memory.read<std::uint32_t>(code + layout.first_line).value_or(0);
    // Generated code is freed, and other code may then get the same addresses, so contents count too.
    identity = mixed_with_contents(identity, memory, field(memory, code, layout.line_table), kBytes);
    identity = mixed_with_contents(identity, memory, field(memory, code, layout.file), layout.ascii_text);
    identity = mixed(identity, field(memory, code, layout.name));
    frames[count++] = {code, instruction, identity, frame};
  }
  return count;
}

Frame PythonStack::describe(ReadableMemory& memory, const PythonFrame& frame) const {
  const Layout& layout = *layout_;
  LineTable table(memory, field(memory, frame.code, layout.line_table));
  const int moved = layout.instructions != 0     ? table.by_locations(frame.instruction)
                    : &layout == kLayouts.data() ? table.by_steps(frame.instruction)
                                                 : table.by_pairs(frame.instruction);
  const std::uint32_t first_line = memory.read<std::uint32_t>(frame.code + layout.first_line).value_or(0);
  return Frame::interpreted(text_of(memory, field(memory, frame.code, layout.file), layout),
                            text_of(memory, field(memory, frame.code, layout.name), layout),
                            first_line + static_cast<std::uint32_t>(moved));
}

}  // namespace taushim
