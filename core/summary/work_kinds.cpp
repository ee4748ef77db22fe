#include "core/summary/work_kinds.hpp"

#include <algorithm>

#include "core/summary/own_code.hpp"

namespace taushim {
namespace {

using Words = std::initializer_list<std::string_view>;

bool has_any(std::string_view text, Words parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

bool starts_with_any(std::string_view text, Words starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_any(std::string_view text, Words words) { return std::ranges::find(words, text) != words.end(); }

// In a tuned BLAS, an entry point such as `dgemm_` only chooses a kernel. Netlib's does the arithmetic
// itself. So this finds it under any file name, and also where it is linked into the program.
bool is_reference_blas(std::string_view function, std::string_view module) {
  if (has_any(module, {"openblas", "mkl", "blis", "armpl", "libsci", "essl", "nvpl", "atlas"})) return false;
  if (function.size() < 4 || !function.ends_with('_') || !has_any("sdcz", {function.substr(0, 1)}))
    return false;
  return is_any(
      function.substr(1, function.size() - 2),
      {"gemm", "symm", "hemm", "syrk", "herk", "syr2k", "her2k", "trmm", "trsm", "gemv", "symv", "hemv",
       "trmv", "trsv", "ger",  "geru", "gerc", "syr2",  "her2",  "dot",  "dotc", "dotu", "axpy", "scal"});
}

bool formats_output(const PathStep& step) {
  const std::string_view name = without_parameters(step.place.caller);
  if (step.origin == PathStep::Origin::script) return name == "savetxt";
  return has_any(name,
                 {"printf", "std::ostream", "std::basic_ostream", "std::num_put", "std::__ostream_insert"}) ||
         starts_with_any(name, {"for_write_", "fmt::v", "_IO_fwrite", "_IO_fputs", "_IO_puts"}) ||
         (name.starts_with("_gfortran_") && has_any(name, {"_write"}));
}

bool allocates(const PathStep& step) {
  std::string_view name = step.place.caller;
  for (const std::string_view start : {"__GI_", "__libc_"})
    name.remove_prefix(name.starts_with(start) ? start.size() : 0);
  return is_any(name, {"malloc", "free", "cfree", "calloc", "realloc", "posix_memalign", "aligned_alloc"}) ||
         starts_with_any(name, {"operator new", "operator delete"});
}

bool is_import(const PathStep& step) { return step.place.file.starts_with("<frozen importlib"); }

std::pair<WorkKind, std::string> kind_of_computing(std::span<const PathStep> callees,
                                                   const PathStep& innermost, const PathIndex::Code& code) {
  using format::Build;
  const std::string_view file = code.file();
  if (starts_with_any(file, {"libasan", "libtsan", "libubsan", "libclang_rt"}))
    return {WorkKind::unoptimised, "a sanitizer"};
  if (std::ranges::any_of(callees, formats_output)) return {WorkKind::formatting, ""};
  if (std::ranges::any_of(callees, allocates)) return {WorkKind::allocator, "the allocator"};
  // TAU's profiles have interpreted frames for any language.
  if (innermost.origin == PathStep::Origin::script) {
    const bool is_python = innermost.place.file.ends_with(".py") || innermost.place.file.starts_with('<');
    return {is_python ? WorkKind::interpreter : WorkKind::ordinary, ""};
  }
  if (file.starts_with("MPI.") && has_any(code.module, {"/mpi4py/"})) return {WorkKind::mpi4py, ""};
  if (is_reference_blas(innermost.place.caller, code.module))
    return {WorkKind::reference_blas, innermost.place.caller};
  switch (code.build) {
    case Build::unoptimised: return {WorkKind::unoptimised, "no optimisation"};
    case Build::sanitizer: return {WorkKind::unoptimised, "a sanitizer"};
    case Build::run_time_checks: return {WorkKind::unoptimised, "run-time checks"};
    case Build::looks_unoptimised: return {WorkKind::looks_unoptimised, std::string(file)};
    default: return {WorkKind::ordinary, std::string(file)};
  }
}

// The outermost name that says anything counts, since a copy waits inside.
std::string_view device_action_of(const PathIndex& paths, std::uint32_t node) {
  using namespace device_actions;
  std::string_view action;
  for (; node != 0; node = paths.parent(node)) {
    const std::string_view name = paths.function(node);
    const auto take = [&](std::string_view its, std::initializer_list<std::string_view> parts) {
      if (has_any(name, parts)) action = its;
    };
    // PyOpenCL's name counts too, since a loader of OpenCL jumps to the driver and leaves no frame.
    take(kCopying, {"enqueue_copy"});
    if (paths.step(node).origin != PathStep::Origin::device) continue;
    take(kCompiling, {"BuildProgram", "CompileProgram", "ModuleLoad", "ModuleCreate"});
    take(kAllocating, {"alloc", "Alloc", "Free", "CreateBuffer", "ReleaseMem"});
    take(kLaunching, {"Launch", "NDRange", "ExecuteCommand"});
    take(kWaiting, {"Synchronize", "Finish", "WaitForEvents", "StreamQuery", "EventQuery"});
    take(kCopying, {"Memcpy", "MemoryCopy", "EnqueueRead", "EnqueueWrite", "EnqueueCopy", "EnqueueMap"});
    if (starts_with_any(paths.code(node).file(), {"libnccl", "librccl"})) action = kCollectives;
  }
  return action;
}

WorkKind kind_of(TimePart part) {
  switch (part) {
    case TimePart::sleep: return WorkKind::sleep;
    case TimePart::kernel: return WorkKind::kernel;
    case TimePart::files: return WorkKind::files;
    case TimePart::device: return WorkKind::device_wait;
    case TimePart::cpu_wait: return WorkKind::cpu_wait;
    default: return WorkKind::unsampled;
  }
}

}  // namespace

Work Work::of(const TimePiece& piece, const PathIndex& paths) {
  Work work{kind_of(piece.part), {}, std::string(piece.what)};
  if (piece.node == 0 || piece.part == TimePart::cpu_wait) return work;
  work.path = paths.path_to(piece.node);
  const std::size_t own = own_step(work.path);
  // The user's own code is the user's work, even while it is being imported or if it is called `printf`.
  const auto callees =
      std::span<const PathStep>(work.path).subspan(is_users_code(work.path[own]) ? own + 1 : 0);
  const bool is_in_device = std::ranges::count(work.path, PathStep::Origin::device, &PathStep::origin) != 0;
  if (piece.part == TimePart::device || (piece.part == TimePart::kernel && is_in_device)) {
    work.kind = WorkKind::device_wait;
    work.what = device_action_of(paths, piece.node);
  } else if (std::ranges::any_of(callees, is_import)) {
    work.kind = WorkKind::imports;
    const auto compiles = [](const PathStep& step) { return step.place.caller.ends_with("source_to_code"); };
    work.what = std::ranges::any_of(callees, compiles) ? "compiling" : "";
  } else if (piece.part == TimePart::computing) {
    std::tie(work.kind, work.what) = kind_of_computing(callees, work.path.back(), paths.code(piece.node));
  }
  work.path.resize(own + 1);
  // Without lines, each sampled address would be a leaf of its own.
  if (Place& place = work.path.back().place; place.line == 0)
    place = {place.function(), "", 0, place.address.substr(0, place.address.rfind('+'))};
  return work;
}

}  // namespace taushim
