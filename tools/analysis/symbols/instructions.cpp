#include "tools/analysis/symbols/instructions.hpp"

#include <elf.h>

#include <algorithm>
#include <span>

#include "core/base/text.hpp"

#ifdef TAUSHIM_CAPSTONE
#include <capstone/capstone.h>
#endif

namespace taushim {

format::Build build_by_producer(std::string_view producer) {
  using enum format::Build;
  format::Build build = unknown;
  const std::vector<std::string_view> words = split(producer, ' ');
  for (const std::string_view word : words) {
    if (word.starts_with("-fsanitize=")) return sanitizer;
    if (word.starts_with("-O")) build = word == "-O0" || word == "-Og" ? unoptimised : optimised;
  }
  // The linker's own pass records only the flags that it was given.
  const bool lists_flags = producer.starts_with("GNU ") && !producer.starts_with("GNU GIMPLE") &&
                           producer.find(" -") != std::string_view::npos;
  if (build == unknown && lists_flags) build = unoptimised;
  const auto checks = [](std::string_view word) {
    return word == "-fbounds-check" ||
           (word.starts_with("-fcheck=") && word.find("no-") == std::string_view::npos);
  };
  return build == optimised && std::ranges::any_of(words, checks) ? run_time_checks : build;
}

#ifdef TAUSHIM_CAPSTONE
namespace {

using format::InstructionKind;

// An instruction as Capstone prints it.
struct Spelling {
  std::string_view name;
  std::string_view operands;

  explicit Spelling(const cs_insn& instruction) : name(instruction.mnemonic), operands(instruction.op_str) {}

  [[nodiscard]] bool is(std::initializer_list<std::string_view> starts) const {
    return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
  }
  [[nodiscard]] bool has(std::initializer_list<std::string_view> parts) const {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return operands.find(part) != std::string_view::npos; });
  }
};

// Floating-point arithmetic counts as such even if it loads an operand, so that it shows whether a loop is
// vectorised.
InstructionKind kind_on_x86(const Spelling& text) {
  const bool uses_memory = text.has({"ptr "}) || text.is({"push", "pop ", "rep"}) || text.name == "pop";
  if (text.is({"j", "call", "ret", "nop", "endbr", "pause", "syscall", "leave", "bnd", "notrack"}))
    return InstructionKind::other;
  if (text.is({"mov", "vmov", "push", "vbroadcast", "vpbroadcast", "vgather", "vpgather", "vscatter",
               "vinsert", "vmaskmov", "fld", "fst"}))
    return uses_memory ? InstructionKind::memory : InstructionKind::other;
  if (!text.has({"xmm", "ymm", "zmm"}))
    return uses_memory ? InstructionKind::memory : InstructionKind::scalar;
  const bool is_single = text.name.ends_with("ss") || text.name.ends_with("sd") || text.name.ends_with("2si");
  return is_single && !text.is({"p", "vp"}) ? InstructionKind::scalar : InstructionKind::vector;
}

InstructionKind kind_on_arm(const Spelling& text) {
  if (text.is({"ld", "st", "prf"})) return InstructionKind::memory;
  if (text.name == "b" ||
      text.is({"b.", "bl", "br", "ret", "cb", "tbz", "tbnz", "nop", "mov", "fmov", "adr", "svc", "hint"}))
    return InstructionKind::other;
  return text.operands.starts_with('v') || text.operands.starts_with('z') ? InstructionKind::vector
                                                                          : InstructionKind::scalar;
}

bool moves_in_frame(const Spelling& text, bool is_arm) {
  return is_arm ? text.is({"ldr", "str", "ldur", "stur"}) && text.has({"[sp, #", "[x29, #"})
                : text.has({"ptr [rbp - "});
}

}  // namespace

InstructionReader::InstructionReader(unsigned machine) : is_arm_(machine == EM_AARCH64) {
  if (is_arm_ || machine == EM_X86_64)
    cs_open(is_arm_ ? CS_ARCH_ARM64 : CS_ARCH_X86, is_arm_ ? CS_MODE_ARM : CS_MODE_64, &decoder_);
}

InstructionReader::~InstructionReader() {
  if (decoder_ != 0) cs_close(&decoder_);
}

// x86 code can be decoded only forwards. From a wrong start it soon falls into step, or else misses `at`.
InstructionReader::Reading InstructionReader::read(std::string_view code, std::size_t at) const {
  constexpr std::size_t kLongestInstruction = 15;
  // A frame that ends in a call lies in a caller, and is no sample.
  const bool is_call = is_arm_ ? at % 4 != 0
                               : at >= 4 && at < code.size() && code[at - 4] == '\xE8' &&
                                     (code[at] == 0 || code[at] == '\xFF');
  for (std::size_t start = 0; decoder_ != 0 && !is_call && start < std::min(at, kLongestInstruction);
       start += is_arm_ ? 4 : 1) {
    cs_insn* decoded = nullptr;
    const std::size_t count = cs_disasm(decoder_, reinterpret_cast<const std::uint8_t*>(code.data()) + start,
                                        code.size() - start, start, 0, &decoded);
    const std::span all(decoded, count);
    const auto sampled =
        std::ranges::find(all, at, [](const cs_insn& each) { return each.address + each.size; });
    Reading reading;
    if (sampled != all.end()) {
      const auto in_frame = std::ranges::count_if(
          all, [&](const cs_insn& each) { return moves_in_frame(Spelling(each), is_arm_); });
      reading = {is_arm_ ? kind_on_arm(Spelling(*sampled)) : kind_on_x86(Spelling(*sampled)),
                 3 * in_frame >= std::ssize(all)};
    }
    cs_free(decoded, count);
    if (reading.kind != InstructionKind::unknown) return reading;
  }
  return {};
}
#else
InstructionReader::InstructionReader(unsigned machine) : is_arm_(machine == EM_AARCH64) {}
InstructionReader::~InstructionReader() = default;
InstructionReader::Reading InstructionReader::read(std::string_view /*code*/, std::size_t /*at*/) const {
  return {};
}
#endif

}  // namespace taushim
