#include "core/runtime/observe/kernel/system_calls.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "core/format/record_walk.hpp"

namespace taushim::kernel {

std::string name_of_system_call(long number) {
#define CALL(name) \
  { SYS_##name, #name }
  static constexpr auto kNames = std::to_array<std::pair<long, std::string_view>>({
    // clang-format off
      {-1, "page fault"}, {kUnknownCall, ""}, CALL(nanosleep), CALL(clock_nanosleep), CALL(restart_syscall), CALL(futex),
      CALL(flock), CALL(fcntl), CALL(semop), CALL(semtimedop), CALL(msgrcv), CALL(msgsnd), CALL(wait4), CALL(waitid),
      CALL(clone), CALL(ppoll), CALL(pselect6), CALL(epoll_pwait), CALL(read), CALL(write), CALL(readv), CALL(writev),
      CALL(pread64), CALL(pwrite64), CALL(recvfrom), CALL(recvmsg), CALL(sendto), CALL(sendmsg), CALL(accept),
      CALL(accept4), CALL(connect), CALL(ioctl), CALL(openat), CALL(close), CALL(lseek), CALL(fstat), CALL(newfstatat),
      CALL(getdents64), CALL(sendfile), CALL(sync), CALL(msync), CALL(io_getevents), CALL(rt_sigsuspend),
      CALL(rt_sigtimedwait), CALL(rt_sigprocmask), CALL(rt_sigaction), CALL(mmap), CALL(munmap), CALL(mremap),
      CALL(mprotect), CALL(madvise), CALL(brk), CALL(sched_yield), CALL(getpid), CALL(getppid), CALL(getrusage),
      CALL(times), CALL(clock_gettime), CALL(getrandom),
#if defined(__x86_64__)
      CALL(poll), CALL(select), CALL(epoll_wait), CALL(pause), CALL(vfork),
#endif
    // clang-format on
  });
#undef CALL
  const auto* const found = std::ranges::find(kNames, number, &std::pair<long, std::string_view>::first);
  return found != kNames.end() ? std::string(found->second) : fmt::format("system call {}", number);
}

bool is_memory_call(long number) {
  return std::ranges::count(std::array<long, 5>{SYS_mmap, SYS_munmap, SYS_mremap, SYS_madvise, SYS_brk},
                            number) != 0;
}

// The number is known if the instruction before that loads it, as in most of libc's stubs.
std::optional<long> system_call_before(std::uintptr_t address, const OwnMemory& memory) {
  const std::string code = memory.copy(address - sizeof(std::uint64_t), sizeof(std::uint64_t));
  if (code.size() != sizeof(std::uint64_t)) return std::nullopt;
  std::string_view rest = code;
  const auto word = format::take<std::uint64_t>(rest);
#if defined(__x86_64__)
  constexpr std::uint64_t kSyscall = 0x050F, kMoveToEax = 0xB8;
  if (word >> 48 != kSyscall) return std::nullopt;
  const bool loads_number = (word >> 8 & 0xFF) == kMoveToEax && (word >> 32 & 0xFFFF) == 0;
  return loads_number ? static_cast<long>(word >> 16 & 0xFFFF) : kUnknownCall;
#else
  constexpr std::uint64_t kSvc = 0xD4000001, kMoveToX8 = 0xD2800008, kNumberBits = 0xFFFF << 5;
  if (word >> 32 != kSvc) return std::nullopt;
  const bool loads_number = (word & 0xFFFFFFFF & ~kNumberBits) == kMoveToX8;
  return loads_number ? static_cast<long>((word & kNumberBits) >> 5) : kUnknownCall;
#endif
}

}  // namespace taushim::kernel
