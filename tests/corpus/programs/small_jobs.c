/* Small jobs with one known fault each. Usage: small_jobs SCENARIO [cured] */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/programs/scenario.h"

#define FUNCTION __attribute__((noinline)) static
#define IS_CURED (arguments[2] != NULL)

static volatile double sink;

/* About that many milliseconds of arithmetic. It is a macro so that samples name the function that uses it.
 */
#define WORK(milliseconds)                                                         \
  do {                                                                             \
    double x = 1;                                                                  \
    for (long i = (long)((milliseconds)*4e5); i > 0; --i) x = x * 0.999999 + 1e-3; \
    sink = x;                                                                      \
  } while (0)

FUNCTION void solve(double milliseconds) { WORK(milliseconds); }
FUNCTION void move_particles(double milliseconds) { WORK(milliseconds); }
FUNCTION void rebuild_mesh(double milliseconds) { WORK(milliseconds); }

FUNCTION int global_sum(int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
  return value;
}

static void even(void) {
  for (int step = 0; step < 60; ++step, global_sum(1)) solve(80.0 / size);
}

static void uneven(void) {
  for (int step = 0; step < 60; ++step, global_sum(1)) solve(IS_CURED ? 25 : rank == 1 ? 40 : 10);
}

/* Too little to tell from a slower core by the times alone, but the extra work is in a function of its own.
 */
static void slightly_uneven(void) {
  for (int step = 0; step < 80; ++step, global_sum(1)) {
    solve(25);
    rebuild_mesh(IS_CURED ? 7 : 14 * rank);
  }
}

static void two_uneven_phases(void) {
  for (int step = 0; step < 40; ++step) {
    solve(IS_CURED ? 20 : rank == 0 ? 30 : 10);
    global_sum(1);
    move_particles(rank == 1 ? 29 : 11);
    global_sum(2);
  }
}

static void moving_load(void) {
  for (int step = 0; step < 300; ++step, global_sum(1)) solve(IS_CURED ? 5 : step % size == rank ? 8 : 2);
}

/* Stands in for cores whose speed drifts: all functions are slower alike, for a second at a time. */
static void drifting_speed(void) {
  for (int step = 0; step < 240; ++step, global_sum(1)) {
    const double slowness = step / 60 % size == rank ? 1.6 : 1;
    solve(7 * slowness);
    move_particles(4 * slowness);
  }
}

static void serial_step(void) {
  for (int step = 0; step < 50; ++step) {
    solve(20);
    global_sum(1);
    rebuild_mesh(IS_CURED ? 25.0 / size : rank == 0 ? 25 : 0);
    MPI_Bcast(&step, 1, MPI_INT, 0, WORLD);
  }
}

static void polled_wait(void) {
  for (int step = 0; step < 50; ++step) {
    int received = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&received, 1, MPI_INT, !rank, 0, WORLD, &request);
    solve(IS_CURED ? 25 : rank == 1 ? 40 : 10);
    MPI_Send(&step, 1, MPI_INT, !rank, 0, WORLD);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
}

static void chain(void) {
  for (int step = 0, token = 0; step < 20; ++step, global_sum(1)) {
    if (rank != 0) MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    solve(20);
    if (rank != size - 1) MPI_Send(&token, 1, MPI_INT, rank + 1, 0, WORLD);
  }
}

static void sends_late(void) {
  for (int step = 0, token = 0; step < 50; ++step, global_sum(1)) {
    if (rank == 0 && !IS_CURED) solve(25);
    if (rank == 0) MPI_Send(&token, 1, MPI_INT, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(&token, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1 || IS_CURED) solve(25);
  }
}

static void receives_late(void) {
  static char message[1 << 18];
  for (int step = 0; step < 50; ++step, global_sum(1)) {
    if (rank == 1 && !IS_CURED) solve(25);
    if (rank == 0) MPI_Send(message, sizeof message, MPI_CHAR, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(message, sizeof message, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 0 || IS_CURED) solve(25);
  }
}

static void passive_target(void) {
  static double own[8];
  const double one = 1;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(own, sizeof own, 8, MPI_INFO_NULL, WORLD, &window);
  for (int step = 0; step < 50; ++step, MPI_Barrier(WORLD)) {
    if (rank == 0) {
      solve(1);
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
      MPI_Accumulate(&one, 1, MPI_DOUBLE, 1, 0, 1, MPI_DOUBLE, MPI_SUM, window);
      MPI_Win_unlock(1, window);
    }
    for (int piece = !rank, found = 0; piece < 25; ++piece) {
      solve(1);
      if (IS_CURED) MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
    }
  }
  MPI_Win_free(&window);
}

/* Rank 0 takes longer to prepare a task than a worker takes to do it. */
static void busy_manager(void) {
  enum { TASKS = 300 };
  MPI_Status status;
  int task = 0;
  if (rank == 0) {
    for (task = TASKS; task > 1 - size; --task) {
      MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status);
      rebuild_mesh(8);
      MPI_Send(&task, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD);
    }
    return;
  }
  do {
    MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    MPI_Recv(&task, 1, MPI_INT, 0, 0, WORLD, &status);
    solve(2);
  } while (task > 0);
}

static void small_messages(void) {
  static double out[64], in[64];
  for (int step = 0; step < 40000; ++step) {
    solve(0.01);
    for (int i = 0; i < (IS_CURED ? 1 : 64); ++i) {
      MPI_Sendrecv(out + i, IS_CURED ? 64 : 1, MPI_DOUBLE, !rank, 0, in, 64, MPI_DOUBLE, !rank, 0, WORLD,
                   MPI_STATUS_IGNORE);
    }
  }
}

static void large_messages(void) {
  static char out[32 << 20], in[32 << 20];
  memset(out, 1, sizeof out);
  for (int step = 0; step < 200; ++step) {
    solve(3);
    MPI_Alltoall(out, IS_CURED ? 1024 : (int)sizeof out / size, MPI_CHAR, in,
                 IS_CURED ? 1024 : (int)sizeof in / size, MPI_CHAR, WORLD);
  }
}

static void child(void) {
  for (int step = 0; step < 20; ++step, global_sum(1)) {
    if (fork() == 0) {
      solve(IS_CURED ? 50 : rank == 1 ? 90 : 10);
      _exit(0);
    }
    wait(NULL);
  }
}

static void sleeps(void) {
  for (int step = 0; step < 50; ++step, global_sum(1)) {
    solve(15);
    if (!IS_CURED) usleep(35000);
  }
}

static void fresh_pages(void) {
  enum { BYTES = 32 << 20 };
  char* block = NULL;
  for (int step = 0; step < 60; ++step, global_sum(1)) {
    solve(10);
    if (block == NULL) block = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!IS_CURED) madvise(block, BYTES, MADV_DONTNEED);
    for (int i = 0; i < BYTES; i += 4096) block[i] = 1;
  }
}

static void allocations(void) {
  for (int step = 0; step < 50; ++step, global_sum(1)) {
    solve(15);
    for (int i = 0; i < 1000000 && !IS_CURED; ++i) {
      char* volatile block = malloc(2000 + i % 4096);
      free(block);
    }
  }
}

static void looks_up_names(void) {
  struct stat facts;
  for (int step = 0; step < 50; ++step, global_sum(1)) {
    solve(15);
    for (int i = 0; i < (IS_CURED ? 1 : 30000); ++i) stat("/usr/share/doc/absent/stop", &facts);
  }
}

FUNCTION void write_field(FILE* file, int values) {
  for (int i = 0; i < values; ++i) fprintf(file, "%d %.15g\n", i, i * 1.1e-3);
}

static void formats_output(void) {
  FILE* file = fopen(rank == 0 ? "field.txt" : "/dev/null", "w");
  for (int step = 0; step < 40; ++step, global_sum(1)) {
    solve(20);
    if (rank == 0) write_field(file, IS_CURED ? 100 : 100000);
  }
  fclose(file);
}

static void serial_in_threads(void) {
  for (int step = 0; step < 50; ++step, global_sum(1)) {
    if (!IS_CURED) rebuild_mesh(40);
#pragma omp parallel
    {
      if (IS_CURED) rebuild_mesh(20);
      solve(10);
    }
  }
}

static void waits_for_spawned_job(void) {
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_get_parent(&other);
  if (other != MPI_COMM_NULL) {
    solve(2500);
    MPI_Send(&rank, 1, MPI_INT, 0, 0, other);
  } else {
    MPI_Comm_spawn(arguments[0], arguments + 1, 1, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Probe(0, 0, other, MPI_STATUS_IGNORE);
    MPI_Recv(&size, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
  }
  MPI_Comm_disconnect(&other);
}

static void leaks(void) {
  enum { BYTES = 3 << 20 };
  for (int step = 0; step < 60; ++step, global_sum(1)) {
    solve(50);
    memset(mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, BYTES);
  }
}

#define JOB(body) SCENARIO(start_with_threads_funneled, body)

static void start_with_threads_funneled(void) {
  int granted = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted);
  learn_rank();
}

MAIN(JOB(even), JOB(uneven), JOB(slightly_uneven), JOB(two_uneven_phases), JOB(moving_load),
     JOB(drifting_speed), JOB(serial_step), JOB(polled_wait), JOB(chain), JOB(sends_late), JOB(receives_late),
     JOB(passive_target), JOB(busy_manager), JOB(small_messages), JOB(large_messages), JOB(child),
     JOB(sleeps), JOB(fresh_pages), JOB(allocations), JOB(looks_up_names), JOB(formats_output),
     JOB(serial_in_threads), JOB(waits_for_spawned_job), JOB(leaks))
