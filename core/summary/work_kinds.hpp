// The tree of causes: what each second outside MPI was spent on, and under which of the program's own frames.
#pragma once

#include "core/summary/time_pieces.hpp"

namespace taushim {

enum class WorkKind : std::uint8_t {
  /// Sampled computing that is none of the kinds below.
  ordinary,
  /// Computing for which there is no sample.
  unsampled,
  /// Its debug information shows a build without optimisation or with checks, or it is a sanitizer's own
  /// code.
  unoptimised,
  /// Only its instructions suggest that.
  looks_unoptimised,
  reference_blas,
  /// Outside MPI's calls, mpi4py mostly pickles and unpickles.
  mpi4py,
  /// Python's own work, and the brief calls of compiled code that come with it. Only those have a `what`.
  interpreter,
  imports,
  /// Turning values into text, and other work that only prepares file calls.
  formatting,
  files,
  kernel,
  allocator,
  sleep,
  /// Any time in the runtime of an accelerator. `Work::what` is one of `device_actions`, or empty.
  device_wait,
  cpu_wait,
};
constexpr std::size_t kWorkKinds = static_cast<std::size_t>(WorkKind::cpu_wait) + 1;

/// What the name of a runtime's entry point says that it does.
namespace device_actions {
constexpr std::string_view kWaiting = "waiting", kCopying = "copying", kLaunching = "launching",
                           kCollectives = "collectives", kAllocating = "allocating", kCompiling = "compiling";
}  // namespace device_actions

/// A leaf of the tree of causes.
struct Work {
  WorkKind kind = WorkKind::ordinary;
  /// It ends at the innermost step that is the program's own. Empty if the time has no known place.
  CallPath path;
  /// The system call, the BLAS routine, the kind of build, or the file that holds the code.
  std::string what;

  auto operator<=>(const Work&) const = default;  // NOLINT(readability-implicit-bool-conversion)

  static Work of(const TimePiece& piece, const PathIndex& paths);
};
TAUSHIM_FIELDS(Work, kind, path, what)

}  // namespace taushim
