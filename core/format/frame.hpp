#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/format/records.hpp"

namespace taushim {

using format::FrameKind;

/// A place on a call stack, in a form that means the same in every process.
struct Frame {
  /// A native frame is a return address: the loaded file, its build id, and the offset in it. An interpreted
  /// one needs no look-up, and keeps its source file, function and line in the same three members.
  std::string module;
  std::string build_id;
  std::uint64_t offset = 0;
  FrameKind kind = FrameKind::native;

  auto operator<=>(const Frame&) const = default;

  static Frame interpreted(std::string file, std::string function, std::uint32_t line) {
    return {std::move(file), std::move(function), line, FrameKind::interpreted};
  }
};
TAUSHIM_FIELDS(Frame, module, build_id, offset, kind)

/// `function` and `file` are empty, and `line` zero, where unknown.
struct SourceLine {
  std::string function;
  std::string file;
  std::uint32_t line = 0;

  bool operator==(const SourceLine&) const = default;
};
TAUSHIM_FIELDS(SourceLine, function, file, line)

/// What a frame stands for in the source.
struct Symbol {
  SourceLine source;
  /// The calls through which the compiler inlined that code, innermost first.
  std::vector<SourceLine> inlined_callers;
  format::InstructionKind instruction = format::InstructionKind::unknown;
  format::Build build = format::Build::unknown;

  bool operator==(const Symbol&) const = default;
};
TAUSHIM_FIELDS(Symbol, source, inlined_callers, instruction, build)

using SymbolTable = std::map<Frame, Symbol>;

/// Looks frames up in their files. One whose file cannot be read gets no entry.
using FindNames = std::function<SymbolTable(const std::set<Frame>&)>;

/// Empty for a native frame that `symbols` lacks.
inline SourceLine source_of(const Frame& frame, const SymbolTable& symbols) {
  if (frame.kind == FrameKind::interpreted)
    return {frame.build_id, frame.module, static_cast<std::uint32_t>(frame.offset)};
  const auto found = symbols.find(frame);
  return found == symbols.end() ? SourceLine() : found->second.source;
}

}  // namespace taushim
