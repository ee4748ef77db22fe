/* When preloaded, it makes taushim's clocks 5 s late and 1% fast. The MPI library keeps the true ones,
 * since it passes deadlines to the kernel. */
#include <dlfcn.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long long read_kernel(clockid_t clock) {
  struct timespec now;
  syscall(SYS_clock_gettime, clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long began;

__attribute__((constructor)) static void begin(void) { began = read_kernel(CLOCK_MONOTONIC); }

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec* now) {
  Dl_info caller;
  const int is_ours =
      dladdr(__builtin_return_address(0), &caller) != 0 && strstr(caller.dli_fname, "libtaushim") != NULL;
  long long time = read_kernel(clock);
  if (is_ours && began != 0)
    time += (read_kernel(CLOCK_MONOTONIC) - began) / 100 - (clock == CLOCK_REALTIME ? 5000000000LL : 0);
  *now = (struct timespec){time / 1000000000, time % 1000000000};
  return 0;
}
