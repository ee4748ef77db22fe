/* Programs that spend time and memory outside MPI, and print what they measured of that themselves. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

#define MIB (1L << 20)

OUTLINED static void heavy(void) { BURN(0.45); /* site: heavy */ }
OUTLINED static void light(void) { BURN(0.2); }

OUTLINED static void* brief(void* unused) {
  BURN(0.02);
  return unused;
}

static void hot_functions(void) {
  heavy();
  light();
}

static void brief_threads(void) {
  for (int i = 0; i < 30; ++i) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, brief, NULL) == 0 && pthread_join(thread, NULL) == 0);
  }
}

static void nothing(void) {}

static void files(void) {
  static char block[MIB];
  const double waited = cpu_wait(), begin = wall();
  const int descriptor = open("plain.dat", O_CREAT | O_RDWR, 0600);
  for (int i = 0; i < 400; ++i) CHECK(pwrite(descriptor, block, MIB, i % 8 * MIB) == MIB);
  CHECK(write(descriptor, block, 1000) == 1000 && fsync(descriptor) == 0);
  CHECK(read(descriptor, block, 500) == 500 && close(descriptor) == 0);

  const double middle = wall();
  FILE* stream = fopen("stream.dat", "w+");
  for (int i = 0; i < 400; ++i) {
    if (i % 8 == 0) fseek(stream, 0, SEEK_SET);
    CHECK(fwrite(block, 1, MIB, stream) == MIB && fprintf(stream, "%09d\n", i) == 10);
  }
  CHECK(fclose(stream) == 0);
  const double end = wall();
  tell("io", end - begin - (cpu_wait() - waited));
  tell("plain.dat", middle - begin), tell("stream.dat", end - middle);

  /* None of these is a file. */
  int ends[2];
  CHECK(pipe(ends) == 0 && write(ends[1], block, 100) == 100 && read(ends[0], block, 100) == 100);
  CHECK(write(open("/dev/null", O_WRONLY), block, 100) == 100);
  light();
}

/* The scenario from which tests/fixtures/format-1-observed was recorded. */
static void checkpoints(void) {
  static char block[1000];
  for (int step = 0; step < 3; ++step) {
    light();
    const int descriptor = open(rank == 0 ? "first.dat" : "other.dat", O_CREAT | O_WRONLY, 0600);
    CHECK(write(descriptor, block, sizeof block) == sizeof block && close(descriptor) == 0);
    barriers(2);
  }
}

/* Nobody reads the named pipe. */
static void stuck_in_a_write(void) {
  static char block[MIB];
  MPI_Barrier(WORLD);
  CHECK(mkfifo("step40.h5", 0600) == 0 && write(open("step40.h5", O_RDWR), block, MIB) == MIB);
}

static void burn_inside_mpi(UNUSED void* in, UNUSED void* out, UNUSED int* count, UNUSED MPI_Datatype* type) {
  BURN(0.15);
}

/* A child takes half of the rank's CPU, also during an MPI call. Then the rank sleeps. */
static void shared_cpu(void) {
  const double began = wall(), waited = cpu_wait(), used = on_cpu();
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
  tell("cpu", sched_getcpu());
  const pid_t rival = fork();
  if (rival == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    BURN(10);
    _exit(0);
  }
  BURN(0.4);

  MPI_Op operation;
  int in = 0, out = 0;
  MPI_Op_create(burn_inside_mpi, 1, &operation);
  const double in_mpi[] = {wall(), cpu_wait(), on_cpu()};
  MPI_Reduce_local(&in, &out, 1, MPI_INT, operation);
  const double mpi_seconds = wall() - in_mpi[0], mpi_wait = cpu_wait() - in_mpi[1],
               mpi_cpu = on_cpu() - in_mpi[2];
  CHECK(kill(rival, SIGKILL) == 0 && waitpid(rival, NULL, 0) == rival && usleep(400000) == 0);

  const double waiting = cpu_wait() - waited - mpi_wait, computing = on_cpu() - used - mpi_cpu;
  tell("cpu_wait_seconds", waiting), tell("compute_seconds", computing);
  tell("blocked_seconds", wall() - began - mpi_seconds - waiting - computing);
}

static double resident_bytes(void) {
  char line[100];
  FILE* counts = fopen("/proc/self/statm", "r");
  CHECK(counts != NULL && fgets(line, sizeof line, counts) != NULL && fclose(counts) == 0);
  const long pages = strtol(strchr(line, ' '), NULL, 10);
  return (double)pages * getpagesize();
}

static void* take(size_t bytes) {
  return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void memory(void) {
  CHECK(take(40 * MIB) != MAP_FAILED);
  void* passing = take(100 * MIB);
  tell("peak_memory_bytes", resident_bytes());
  CHECK(munmap(passing, 100 * MIB) == 0);
  tell("memory_bytes", resident_bytes());
}

MAIN(SCENARIO(start, hot_functions), SCENARIO(start, brief_threads), SCENARIO(start, nothing),
     SCENARIO(start, files), SCENARIO(start, checkpoints), SCENARIO(start, stuck_in_a_write),
     SCENARIO(start, shared_cpu), SCENARIO(start, memory))
