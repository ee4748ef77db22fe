#include "tools/analysis/symbols/instructions.hpp"

#include <elf.h>
#include <gtest/gtest.h>

namespace taushim {
namespace {

using format::Build;
using format::InstructionKind;
using namespace std::string_view_literals;

TEST(Builds, AreToldByGccsFlags) {
  EXPECT_EQ(build_by_producer("GNU C17 12.2.0 -mtune=generic -g"), Build::unoptimised);
  EXPECT_EQ(build_by_producer("GNU C++17 12.2.0 -g -O2 -O0"), Build::unoptimised);
  EXPECT_EQ(build_by_producer("GNU C17 12.2.0 -g -O3"), Build::optimised);
  EXPECT_EQ(build_by_producer("GNU C17 12.2.0 -g -O2 -fsanitize=address"), Build::sanitizer);
  EXPECT_EQ(build_by_producer("GNU Fortran2008 12.2.0 -g -O2 -fcheck=all"), Build::run_time_checks);
  for (const char* silent :
       {"Debian clang version 14.0.6", "GNU C17 12.2.0", "GNU AS 2.40", "GNU GIMPLE 12.2.0 -g -fltrans", ""})
    EXPECT_EQ(build_by_producer(silent), Build::unknown) << silent;
}

// Each instruction is given as the GNU assembler encodes it.
void expect_kinds(unsigned machine,
                  std::initializer_list<std::pair<std::string_view, InstructionKind>> instructions) {
  const InstructionReader reader(machine);
  std::string code;
  for (const auto& [bytes, kind] : instructions) code += bytes;
  if (reader.read(code, code.size()).kind == InstructionKind::unknown)
    GTEST_SKIP() << "the build lacks Capstone";
  for (std::size_t end = 0; const auto& [bytes, kind] : instructions)
    EXPECT_EQ(reader.read(code, end += bytes.size()).kind, kind) << end;
}

TEST(Instructions, OfX86AreToldApart) {
  expect_kinds(EM_X86_64,
               {{"\xF2\x0F\x58\xC1"sv, InstructionKind::scalar},      // addsd xmm0, xmm1
                {"\xC4\xE2\xF5\xB8\xC2"sv, InstructionKind::vector},  // vfmadd231pd ymm0, ymm1, ymm2
                {"\x48\x8B\x00"sv, InstructionKind::memory},          // mov rax, [rax]
                {"\x48\x01\xD8"sv, InstructionKind::scalar},          // add rax, rbx
                {"\x75\xF0"sv, InstructionKind::other}});             // jne
}

TEST(Instructions, OfAArch64AreToldApart) {
  expect_kinds(EM_AARCH64, {{"\x00\x28\x61\x1E"sv, InstructionKind::scalar},   // fadd d0, d0, d1
                            {"\x20\xCC\x62\x4E"sv, InstructionKind::vector},   // fmla v0.2d, v1.2d, v2.2d
                            {"\x00\x00\x40\xF9"sv, InstructionKind::memory},   // ldr x0, [x0]
                            {"\xA1\xFF\xFF\x54"sv, InstructionKind::other}});  // b.ne
}

}  // namespace
}  // namespace taushim
