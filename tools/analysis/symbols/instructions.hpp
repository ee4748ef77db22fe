#pragma once

#include <cstddef>
#include <string_view>

#include "core/format/records.hpp"

namespace taushim {

/// How code was built, by the compiler's name and flags in DW_AT_producer. Only GCC records its flags by
/// default.
format::Build build_by_producer(std::string_view producer);

/// Tells what the machine code at a sample does.
class InstructionReader {
 public:
  struct Reading {
    format::InstructionKind kind = format::InstructionKind::unknown;
    /// Much of the code around it moves values to and from its frame, as code built without optimisation
    /// does.
    bool keeps_values_in_frame = false;
  };
  /// How many bytes `read` wants on either side of a sample.
  static constexpr std::size_t kReach = 64;

  /// `machine` is an ELF file's. For any but x86-64 and AArch64, or without Capstone, nothing is known.
  explicit InstructionReader(unsigned machine);
  InstructionReader(const InstructionReader&) = delete;
  InstructionReader& operator=(const InstructionReader&) = delete;
  ~InstructionReader();

  /// The sample interrupted `code` at offset `at`. The instruction before that is the one that took the time.
  [[nodiscard]] Reading read(std::string_view code, std::size_t at) const;

 private:
  const bool is_arm_;
  /// Capstone's handle, or zero.
  std::size_t decoder_ = 0;
};

}  // namespace taushim
