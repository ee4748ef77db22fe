/* Preloaded, it gives rank 1 of an Open MPI job clocks that are 5 s behind and 2% slow. */
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int is_wrong(void) {
  const char* const rank = getenv("OMPI_COMM_WORLD_RANK");
  return rank != NULL && strcmp(rank, "1") == 0;
}

static long long true_nanoseconds(clockid_t clock) {
  struct timespec now = {0};
  syscall(SYS_clock_gettime, clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int clock_gettime(clockid_t clock, struct timespec* now) { /* NOLINT(readability-inconsistent-*) */
  static long long start;
  if (!is_wrong() || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
    return (int)syscall(SYS_clock_gettime, clock, now);
  if (start == 0) start = true_nanoseconds(CLOCK_MONOTONIC);
  const long long lost = 5000000000LL + (true_nanoseconds(CLOCK_MONOTONIC) - start) / 50;
  const long long wrong = true_nanoseconds(clock) - lost;
  *now = (struct timespec){wrong / 1000000000, wrong % 1000000000};
  return 0;
}
