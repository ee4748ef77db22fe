// The words for causes that lie in what a rank does outside MPI.
#include <algorithm>

#include "tools/render/findings/sleep_words.hpp"
#include "tools/render/findings/subject.hpp"
#include "tools/render/ranking.hpp"

namespace taushim {
namespace {

std::string_view first_name(const OwnTime& time) {
  return time.names.empty() ? std::string_view() : time.names[0].first;
}

// ": 2.00 s in zgemm_, 300 ms in dgemm_", or nothing.
std::string parts_of(const OwnTime& time) {
  std::vector<std::string> parts;
  for (const auto& [name, seconds] : first_of(time.names, 3)) {
    if (seconds >= time.seconds / 20) parts.push_back(fmt::format("{} in {}", readable_total(seconds), name));
  }
  return parts.empty() ? "" : fmt::format(": {}", fmt::join(parts, ", "));
}

std::string file_time(const causes::FileIo& cause, const Subject& subject) {
  std::vector<std::string> parts;
  for (const auto& [seconds, what] :
       {std::pair(cause.in_calls, "in file calls outside MPI"),
        {cause.formatting, "formatting and preparing the data"},
        {cause.cpu_wait, "without a CPU while the launcher forwards it"},
        {subject.finding.seconds - cause.in_calls - cause.formatting - cause.cpu_wait, "waiting for that"}}) {
    if (seconds >= subject.finding.seconds / 100)
      parts.push_back(fmt::format("{} {}", readable_total(seconds), what));
  }
  if (cause.in_calls > 0.99 * subject.finding.seconds) return subject.amount() + " in file calls outside MPI";
  return fmt::format("{}: {}", subject.amount(), fmt::join(parts, ", "));
}

std::string advice_on_blas(const Subject& subject) {
  const std::string_view library = subject.job.metadata_value("Library libblas");
  if (library.empty())
    return "Link the program with a tuned BLAS, such as OpenBLAS, BLIS or MKL, in place of the one that it "
           "brings.";
  const bool is_debians =
      library.starts_with("/usr/lib/") && library.find("/blas/") != std::string_view::npos;
  return fmt::format(
      "Use a tuned BLAS, such as OpenBLAS, BLIS or MKL; that needs no rebuild. {} Then set "
      "OPENBLAS_NUM_THREADS=1, unless ranks have spare cores.",
      is_debians ? "Install libopenblas0, or put the folder of its libblas.so.3 first in LD_LIBRARY_PATH."
                 : "Load its module, or add its library to LD_PRELOAD.");
}

}  // namespace

FindingText words_for(const causes::FileIo& cause, const Subject& subject) {
  const JobSummary& job = subject.job;
  const auto sum = [&](const Metric& metric) { return job.spread_of(metric).sum; };
  if (cause.has_many_small_calls && cause.in_calls > cause.formatting) {
    return {"file_io",
            fmt::format("{} time on opening and looking up files{}{}. {}", subject.ranks_that("spend"),
                        subject.in_place(), subject.others_wait(), subject.cost()),
            fmt::format("{}. There are {}.", file_time(cause, subject),
                        opens_and_names(sum(metrics::kFileOpens), sum(metrics::kFilesOpened),
                                        sum(metrics::kNameCalls))),
            subject.advice("If the input can ask for fewer files, do that; or work on a node's own disk.",
                           "use fewer and larger files, keep them open, and look each name up only once.")};
  }
  const double written = sum(metrics::kIoBytesWritten), read = sum(metrics::kIoBytesRead);
  const bool writes = written >= read || cause.formatting > cause.in_calls;
  const std::vector<FileData>& files = job.files.files;
  const std::string_view first = files.empty() ? std::string_view() : files[0].path;
  // A name in parentheses is a standard stream.
  const bool is_stream = first.starts_with("(standard");
  const std::string name(first.empty() || first == format::kCallsOnNames ? "files"
                         : is_stream                                     ? first.substr(1, first.size() - 2)
                                                                         : first);
  const bool has_others =
      name != "files" && job.files.count > 1 && files[0].seconds < 0.9 * job.files.seconds;
  const std::string for_user =
      is_stream && writes ? "Print less: lower the program's verbosity, or raise its interval between lines."
      : cause.formatting > cause.in_calls
          ? "Ask for output less often, or in a binary format. Faster storage would not help."
      : writes ? "Ask for output less often or for less of it, or write to faster storage."
               : "Keep the input on faster storage.";
  const std::string for_developer = fmt::format(
      "{}{}.",
      writes ? "write less often, in larger pieces and in binary" : "read the data once, in larger pieces",
      subject.finding.late_rank ? ", or let all ranks share that work" : "");
  return {"file_io",
          fmt::format("{} {}{}{}{}. {}", subject.ranks_that(writes ? "write" : "read"), name,
                      has_others ? " and other files" : "", subject.in_place(), subject.others_wait(),
                      subject.cost()),
          fmt::format("{}. {} are written and {} read.", file_time(cause, subject),
                      readable_value(Unit::bytes, written), readable_value(Unit::bytes, read)),
          subject.advice(for_user, for_developer)};
}

FindingText words_for(const causes::Sleeping& cause, const Subject& subject) {
  const SleepWords sleep = sleep_words(first_name(cause));
  return {"sleeping",
          fmt::format("{}{}{}{}. {}", subject.ranks_that("sleep"), sleep.reason,
                      subject.finding.site.place.caller.empty() ? "" : "," + subject.in_place(),
                      subject.others_wait(), subject.cost()),
          fmt::format("{}.{}", subject.amount(cause.seconds, "asleep outside MPI"),
                      cause.names.empty() ? "" : " By system call" + parts_of(cause) + "."),
          subject.advice(std::string(sleep.for_user), std::string(sleep.for_developer))};
}

FindingText words_for(const causes::KernelTime& cause, const Subject& subject) {
  const auto words = [&](std::string_view what, const std::string& evidence, const std::string& advice) {
    return FindingText{"kernel_time",
                       fmt::format("{} time {}{}. {}", subject.ranks_that("spend"), what, subject.in_place(),
                                   subject.cost()),
                       fmt::format("{}{}.{}", subject.amount(), parts_of(cause), evidence), advice};
  };
  const std::string_view first = first_name(cause);
  if (first == "the allocator") {
    return words("in the memory allocator", "",
                 subject.advice("Add a faster allocator, such as mimalloc or jemalloc, to LD_PRELOAD.",
                                "allocate outside the loop."));
  }
  if (first == "system calls") {
    return words("in the kernel",
                 " No sample shows which calls, and faults on huge pages would look the same.",
                 "Count a rank's system calls with `strace -c`, to see which is made most.");
  }
  if (first != "page faults") {
    return words("in system calls", "",
                 subject.advice("", "make that call less often. `--table kernel` lists the places."));
  }
  const double faults = subject.job.spread_of(metrics::kPageFaults).sum;
  const std::string count =
      faults > 0 ? fmt::format(" There are {} page faults", readable_count(faults)) : "";
  if (cause.has_first_uses) {
    return words("on page faults", count + ", about one for each page of the ranks' memory.",
                 subject.advice(
                     "Let malloc use huge pages: set GLIBC_TUNABLES=glibc.malloc.hugetlb=1, with glibc 2.35 "
                     "or later. If the input says how much memory to reserve, ask for less.",
                     "touch only the memory that is needed."));
  }
  return words("on page faults", count.empty() ? "" : count + ".",
               subject.advice("If the program frees and allocates large blocks, let malloc keep them: set "
                              "MALLOC_MMAP_MAX_=0 and MALLOC_TRIM_THRESHOLD_=-1.",
                              "reuse the memory from step to step."));
}

FindingText words_for(const causes::UnoptimisedCode& cause, const Subject& subject) {
  const std::string_view build = cause.is_recorded ? first_name(cause) : "no optimisation";
  const std::string_view change = build == "a sanitizer"       ? "without -fsanitize"
                                  : build == "run-time checks" ? "without -fcheck or -fbounds-check"
                                                               : "with -O2 or -O3";
  return {"unoptimised_code",
          fmt::format("The hot code{} {} built with {}. {}", subject.in_place(),
                      cause.is_recorded ? "was" : "seems to be", build, subject.cost()),
          fmt::format("{} in such code. {}", subject.amount(),
                      cause.is_recorded
                          ? "The flags in its debug information, or the sanitizer's library, show it."
                          : "It has no debug information, but most of its instructions move values to and "
                            "from the stack."),
          fmt::format("Build the program {}; with CMake, use -DCMAKE_BUILD_TYPE=Release. If someone else "
                      "installed it, ask for their release build.",
                      change)};
}

FindingText words_for(const causes::SlowLibrary& cause, const Subject& subject) {
  if (cause.is_pickle) {
    return {"slow_library",
            fmt::format("{} time on pickle for mpi4py's messages{}. {}", subject.ranks_that("spend"),
                        subject.in_place(), subject.cost()),
            fmt::format("{} in mpi4py, outside MPI's own calls.", subject.amount()),
            subject.advice("",
                           "send NumPy arrays with the methods that begin with a capital, such as Send and "
                           "Bcast, which need no pickle.")};
  }
  const std::string_view library = subject.job.metadata_value("Library libblas");
  return {"slow_library",
          fmt::format("The job uses the reference BLAS, which is not tuned, mostly for {}. {}",
                      first_name(cause), subject.cost()),
          fmt::format("{}{}.{}", subject.amount(), parts_of(cause),
                      library.empty() ? "" : fmt::format(" The library is {}.", library)),
          advice_on_blas(subject)};
}

FindingText words_for(const causes::Interpreter& cause, const Subject& subject) {
  const double own = subject.finding.seconds - cause.in_brief_calls;
  return {"interpreter",
          fmt::format("{} time on Python's own lines{}. {}", subject.ranks_that("spend"), subject.in_place(),
                      subject.cost()),
          cause.in_brief_calls < own / 20
              ? fmt::format("{} in the interpreter and its built-in functions, and not in compiled modules "
                            "such as NumPy.",
                            subject.amount())
              : fmt::format("{}: {} in the interpreter, and {} in the brief calls of compiled modules that "
                            "the same lines make, as for single elements of an array.",
                            subject.amount(), readable_total(own), readable_total(cause.in_brief_calls)),
          subject.advice(
              "", "turn the loop into operations on whole arrays, or compile it with Numba or Cython.")};
}

FindingText words_for(const causes::IdleThreads& cause, const Subject& subject) {
  const bool has_place = !subject.finding.site.place.caller.empty();
  const std::string why =
      !has_place ? ""
                 : (cause.is_serial ? " while the main thread works alone" : " for a slower thread") +
                       subject.in_place();
  return {
      "idle_threads",
      fmt::format("Threads of {} stand idle{}. {}", name_ranks(subject.finding.ranks), why, subject.cost()),
      fmt::format("{}. The {} threads of rank {} work for {} of their time outside MPI.", subject.amount(),
                  cause.threads, cause.rank, readable_share(cause.efficiency)),
      subject.advice(fmt::format("Use more ranks with fewer threads each: {} {}.", subject.lines.threads(1),
                                 subject.lines.ranks(subject.job.ranks * cause.threads)),
                     !has_place        ? ""
                     : cause.is_serial ? "make that part parallel."
                                       : "even out the threads' work, as with schedule(dynamic).")};
}

FindingText words_for(const causes::GrowingMemory& cause, const Subject& subject) {
  const auto bytes = [](double amount) { return readable_value(Unit::bytes, amount); };
  const std::string left = cause.limit == 0
                               ? ""
                               : fmt::format(" At this rate the limit of {} is reached in {}.",
                                             bytes(cause.limit), readable_total(cause.seconds_left));
  return {"memory_growth",
          fmt::format("The memory of {} grows steadily to the end of the run.{}",
                      name_ranks(subject.finding.ranks), left),
          fmt::format("Rank {} goes from {} to {}, at {}/s.", cause.rank, bytes(cause.growth.first_bytes),
                      bytes(cause.bytes), bytes(cause.growth.bytes_per_second)),
          subject.advice("For a longer run, ask for more memory, or restart from checkpoints.",
                         "look for what each step allocates and never frees, requests, datatypes and "
                         "communicators too. A heap profiler names the line.")};
}

}  // namespace taushim
