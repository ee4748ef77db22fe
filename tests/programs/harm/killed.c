/* Programs that are killed, or crash. */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/programs/scenario.h"

enum { barrier, allreduce, irecv, isend, waitall, iprobe, functions };
enum { starting, looping, finalizing };
enum { most_moments = 4000 };

/* The program's own count of its calls, in a mapped file that survives a kill. kills.py reads it. */
static volatile struct ledger {
  int64_t pid, phase, moments;
  int64_t begun[functions], done[functions];
  struct {
    int64_t epoch_ns, done[functions];
  } history[most_moments];
} * ledger;

#define COUNTED(function, call) (++ledger->begun[function], call, ++ledger->done[function])

static int64_t epoch_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void no_core_file(void) { setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); }

static void open_ledger(void) {
  char name[32];
  snprintf(name, sizeof name, "ledger-%d", rank);
  const int file = open(name, O_RDWR | O_CREAT, 0666);
  CHECK(ftruncate(file, sizeof *ledger) == 0);
  ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(ledger != MAP_FAILED);
  ledger->pid = getpid();
}

static void note_moment(void) {
  const int64_t next = ledger->moments;
  if (next == most_moments || (next != 0 && epoch_ns() - ledger->history[next - 1].epoch_ns < 5000000))
    return;
  for (int i = 0; i < functions; ++i) ledger->history[next].done[i] = ledger->done[i];
  ledger->history[next].epoch_ns = epoch_ns();
  ++ledger->moments;
}

/* Arguments: rounds, and microseconds to sleep in each. */
static void counted_loop(void) {
  no_core_file();
  open_ledger();
  ledger->phase = looping;
  const useconds_t pause = (useconds_t)strtol(arguments[3], NULL, 10);
  for (long round = strtol(arguments[2], NULL, 10); round != 0; --round) {
    int in = 0, out = 0, found = 0;
    MPI_Request requests[2];
    COUNTED(irecv, MPI_Irecv(&in, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD, &requests[0]));
    COUNTED(isend, MPI_Isend(&out, 1, MPI_INT, (rank + 1) % size, 0, WORLD, &requests[1]));
    COUNTED(waitall, MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    COUNTED(iprobe, MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE));
    COUNTED(allreduce, MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, WORLD));
    COUNTED(barrier, MPI_Barrier(WORLD));
    note_moment();
    if (pause != 0) usleep(pause);
  }
  ledger->phase = finalizing;
}

static struct sigaction earlier_action;

static void pass_on(int signal) {
  CHECK(write(STDOUT_FILENO, "handled\n", 8) == 8);
  sigaction(signal, &earlier_action, NULL);
  raise(signal);
}

static void install_handler(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = pass_on}, &earlier_action);
}

static void crash_with_handler(void) {
  no_core_file();
  const int is_early = strcmp(arguments[2], "before") == 0;
  if (is_early) install_handler();
  start();
  if (!is_early) install_handler();
  barriers(5);
  raise(SIGSEGV);
}

MAIN(SCENARIO(start, counted_loop), SCENARIO(NULL, crash_with_handler))
