#include "core/runtime/job/process_life.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>
#include <cmath>

#include "core/base/guest.hpp"
#include "core/format/process.hpp"

// This file makes its system calls directly. libc's functions may belong to a library that changes the time,
// and some of them are points at which a thread can be cancelled.
namespace taushim {
namespace {

double seconds_on(clockid_t clock) {
  timespec time{};
  syscall(SYS_clock_gettime, clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// The file begins with the lines `rchar: N` and `wchar: N`.
double bytes_read_and_written() {
  std::array<char, 64> text{};
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/io", O_RDONLY | O_CLOEXEC);
  if (file < 0) return NAN;
  syscall(SYS_read, file, text.data(), text.size());
  syscall(SYS_close, file);
  const char* const end = text.data() + text.size();
  std::uint64_t read = 0, written = 0;
  const char* const next = std::from_chars(text.data() + std::size("rchar:"), end, read).ptr;
  const bool is_read =
      std::from_chars(std::min(next + std::size("\nwchar:"), end), end, written).ec == std::errc();
  return is_read ? static_cast<double>(read + written) : NAN;
}

}  // namespace

ProcessLife::Use ProcessLife::use_so_far() const noexcept {
  return {seconds_on(CLOCK_BOOTTIME) - start_.value_or(0), seconds_on(CLOCK_PROCESS_CPUTIME_ID),
          bytes_read_and_written()};
}

void ProcessLife::record(const metrics::Stage& stage, const Use& from, const Use& until) noexcept {
  recorder_.annotations().set_metric(stage.seconds, std::max(0.0, until.seconds - from.seconds));
  recorder_.annotations().set_metric(stage.cpu_seconds, until.cpu_seconds - from.cpu_seconds);
  recorder_.annotations().set_metric(stage.io_bytes, until.io_bytes - from.io_bytes);
}

void ProcessLife::note_start_of_init() noexcept {
  const std::uint64_t started = unless_it_throws(status::this_process).value_or(format::Process{}).started;
  if (started == 0) return;
  // The kernel rounds the start down to a tick of 10 ms.
  start_ = (static_cast<double>(started) + 0.5) / static_cast<double>(sysconf(_SC_CLK_TCK));
  at_start_of_init_ = use_so_far();
  record(metrics::kBeforeInit, {}, at_start_of_init_);
}

void ProcessLife::note_end_of_init() noexcept {
  if (start_) record(metrics::kInit, at_start_of_init_, use_so_far());
}

void ProcessLife::note_results(Path exits_file) noexcept {
  exits_file_ = std::move(exits_file);
  at_end_of_mpi_.reset();
  if (start_ && !exits_file_.empty()) at_results_ = use_so_far();
}

void ProcessLife::note_end_of_mpi() noexcept {
  if (at_results_ && recorder_.block().header().finalize_begin != 0) at_end_of_mpi_ = use_so_far();
}

void ProcessLife::note_exit(int status) noexcept {
  // Most processes end at once, and then spare the file server this write.
  constexpr double kLeastSeconds = 0.2, kLeastShare = 0.01;
  const std::optional<Use> from = std::exchange(at_end_of_mpi_, std::nullopt);
  const format::Header& header = recorder_.block().header();
  if (!from || !at_results_ || header.finalize_begin == 0) return;
  const Use now = use_so_far();
  // The parent sees only the lowest byte.
  entries_.failure = {header.run_id, header.rank, FailureEntry::kMark, static_cast<std::uint8_t>(status)};
  if (entries_.failure.status == 0 &&
      now.seconds - from->seconds < std::max(kLeastSeconds, kLeastShare * now.seconds))
    return;
  entries_.exit = {header.run_id,
                   header.rank,
                   format::kByteOrderMark,
                   from->seconds - at_results_->seconds,
                   now.seconds - from->seconds,
                   now.cpu_seconds - from->cpu_seconds,
                   now.io_bytes - from->io_bytes};
  // The file server may not answer, so another thread writes. pthread_create would allocate and lock.
  const SignalsBlocked inherited_by_thread;
  constexpr int kAsThread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
  if (clone(append_entry, stack_.data() + stack_.size(), kAsThread, this) > 0)
    is_appended_.wait_for(kPatience);
}

// libc does not know this thread, so it uses nothing of libc's but system calls.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] int ProcessLife::append_entry(void* self) noexcept {
  ProcessLife& life = *static_cast<ProcessLife*>(self);
  constexpr int kFlags = O_WRONLY | O_APPEND | O_CLOEXEC;
  long file = syscall(SYS_openat, AT_FDCWD, life.exits_file_.c_str(), kFlags);
  if (file < 0) file = syscall(SYS_openat, AT_FDCWD, life.exits_file_.c_str(), kFlags | O_CREAT, 0666);
  if (file >= 0) {
    syscall(SYS_write, file, &life.entries_,
            life.entries_.failure.status == 0 ? sizeof(ExitEntry) : sizeof life.entries_);
    syscall(SYS_close, file);
  }
  life.is_appended_.post();
  return 0;
}

}  // namespace taushim
