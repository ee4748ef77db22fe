/* Jobs that end badly, each in a known way and place. The last rank is the one at fault. */
#include <assert.h>
#include <signal.h>
#include <sys/resource.h>

#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

static int is_last(void) { return rank == size - 1; }

static void meet(void) {
  int value = 0;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD); /* site: meet */
}

static void steps(int count) {
  for (int step = 0; step < count; ++step) {
    COMPUTE_FOR(0.01);
    meet();
  }
}

/* The other ranks are waiting by the time that the last one fails. */
static void fail_by(void (*fault)(void)) {
  steps(5);
  if (is_last()) fault();
  meet();
}

static volatile int* volatile nowhere;

OUTLINED static void bad_store(void) {
  COMPUTE_FOR(0.5);
  *nowhere = 1; /* site: fault */
}

static void segfault(void) { fail_by(bad_store); }

/* Without MPI's own handler, nothing runs between the fault and the end. */
static void silent_segfault(void) {
  signal(SIGSEGV, SIG_DFL);
  segfault();
}

static void on_fault(int number) {
  if (write(1, "handled\n", 8) != 8) _exit(99);
  signal(number, SIG_DFL);
  raise(number);
}

static void own_handler(void) {
  signal(SIGSEGV, on_fault);
  start();
  segfault();
}

OUTLINED static int recurse(int depth) { /* NOLINT(misc-no-recursion) */
  volatile char room[256] = {1};
  return depth < 0 ? 0 : recurse(depth + room[0]) + room[1];
}

static void recurse_for_ever(void) { CHECK(recurse(0) == 0); }
static void overflow(void) { fail_by(recurse_for_ever); }

OUTLINED static void check_input(void) {
  usleep(100000);
  if (strcmp(arguments[2], "exit") == 0) exit(3);            /* site: exit */
  if (strcmp(arguments[2], "abort") == 0) abort();           /* site: abort */
  if (strcmp(arguments[2], "mpi") == 0) MPI_Abort(WORLD, 7); /* site: mpi */
  assert(strcmp(arguments[2], "assert") != 0);               /* site: assert */
  if (strcmp(arguments[2], "never") == 0) return;
  CHECK(MPI_Send(&rank, 1, MPI_INT, size, 0, WORLD) == 0); /* site: bad send */
}

static void gives_up(void) { fail_by(check_input); }

/* No exit handler runs, so only the launcher learns of the status. */
static void exit_at_once(void) {
  COMPUTE_FOR(0.3);
  _exit(99);
}

static void slips_away(void) { fail_by(exit_at_once); }

/* Takes about 200 MB a second, until that fails or the megabytes of the argument are reached. */
OUTLINED static void leak(void) {
  enum { PIECE = 4 << 20 };
  for (long taken = 0; taken < strtol(arguments[2], NULL, 10); taken += PIECE >> 20) {
    static char* volatile piece;
    memset(piece = malloc(PIECE), 1, PIECE);
    COMPUTE_FOR(0.02);
  }
  kill(getpid(), SIGKILL);
}

static void leaks(void) { fail_by(leak); }

/* Limits its address space to 400 MB more than it has. */
static void leaks_under_ulimit(void) {
  char line[256] = "";
  FILE* pages = fopen("/proc/self/statm", "r");
  CHECK(pages != NULL && fgets(line, sizeof line, pages) != NULL && fclose(pages) == 0);
  const rlim_t bytes = (rlim_t)(strtol(line, NULL, 10) * sysconf(_SC_PAGESIZE)) + (400 << 20);
  CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
  leaks();
}

static void uneven_for_ever(void) {
  for (;;) {
    COMPUTE_FOR(is_last() ? 0.04 : 0.01);
    meet();
  }
}

static void uneven_then_deadlock(void) {
  for (int step = 0; step < 30; ++step) {
    COMPUTE_FOR(is_last() ? 0.04 : 0.01);
    meet();
  }
  MPI_Recv(NULL, 0, MPI_INT, size - 1 - rank, 0, WORLD, MPI_STATUS_IGNORE); /* site: deadlock */
}

static void crash_after_finalize(void) {
  start();
  steps(5);
  MPI_Finalize();
  if (is_last()) *nowhere = 1;
}

MAIN(SCENARIO(start, segfault), SCENARIO(start, silent_segfault), SCENARIO(NULL, own_handler),
     SCENARIO(start, overflow), SCENARIO(start, gives_up), SCENARIO(start, slips_away),
     SCENARIO(start, leaks), SCENARIO(start, leaks_under_ulimit), SCENARIO(start, uneven_for_ever),
     SCENARIO(start, uneven_then_deadlock), SCENARIO(NULL, crash_after_finalize))
