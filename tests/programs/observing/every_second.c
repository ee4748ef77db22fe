/* Programs that sleep, make the kernel work and wait in several places, and print how long each took. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

/* Adds the time of `statement` to `total`, less any wait for a CPU. */
#define TIMED(total, statement)               \
  do {                                        \
    const double begin = wall() - cpu_wait(); \
    statement;                                \
    (total) += wall() - cpu_wait() - begin;   \
  } while (0)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t is_locked;

static void* hold_lock(void* unused) {
  pthread_mutex_lock(&lock);
  pthread_barrier_wait(&is_locked);
  usleep(150000);
  pthread_mutex_unlock(&lock);
  return unused;
}

OUTLINED static void sleep_in_four_ways(double* totals, int socket) {
  TIMED(totals[0], usleep(200000)); /* site: timer */
  pthread_t thread;
  pthread_create(&thread, NULL, hold_lock, NULL);
  pthread_barrier_wait(&is_locked);
  TIMED(totals[1], pthread_mutex_lock(&lock)); /* site: lock */
  pthread_mutex_unlock(&lock);
  pthread_join(thread, NULL);
  if (fork() == 0) usleep(120000), _exit(0);
  TIMED(totals[2], wait(NULL));                                        /* site: child */
  TIMED(totals[3], poll(&(struct pollfd){socket, POLLIN, 0}, 1, 130)); /* site: socket */
}

static void sleeps(void) {
  double totals[4] = {0};
  int ends[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && pthread_barrier_init(&is_locked, NULL, 2) == 0);
  for (int i = 0; i < 3; ++i) sleep_in_four_ways(totals, ends[0]); /* site: sleeps */
  tell("timer", totals[0]), tell("lock", totals[1]), tell("child", totals[2]), tell("socket", totals[3]);
}

OUTLINED static void touch_fresh_pages(void) {
  enum { BYTES = 8 << 20 };
  volatile char* const pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (long at = 0; at < BYTES; at += 4096) pages[at] = 1; /* site: faults */
  munmap((void*)pages, BYTES);
}

OUTLINED static void ask_the_kernel(void) {
  for (int i = 0; i < 10000; ++i) getppid(); /* site: calls */
}

OUTLINED static void look_up_names(void) {
  struct stat status;
  for (int i = 0; i < 2000; ++i) stat("/usr/share/doc/../../lib/../share/doc", &status); /* site: names */
}

static void kernel_work(void) {
  const char* const names[] = {"faults", "calls", "names"};
  void (*const bodies[])(void) = {touch_fresh_pages, ask_the_kernel, look_up_names};
  for (int i = 0; i < 3; ++i) {
    const double begin = on_cpu();
    while (on_cpu() < begin + 0.9) bodies[i]();
    tell(names[i], on_cpu() - begin);
    struct rusage use;
    getrusage(RUSAGE_THREAD, &use);
    if (i == 0) tell("faults_in_kernel", (double)use.ru_stime.tv_sec + (double)use.ru_stime.tv_usec / 1e6);
  }
}

static void many_opens(void) {
  char name[32];
  for (int i = 0; i < 3000; ++i) {
    snprintf(name, sizeof name, "part%d", i % 1000);
    CHECK(close(open(name, O_WRONLY | O_CREAT, 0600)) == 0);
  }
  usleep(200000);
  for (int i = 0; i < 7; ++i) CHECK(fclose(fopen("again", "w")) == 0);
  for (int i = 0; i < 5; ++i) CHECK(access("absent", F_OK) != 0 && open("absent", O_RDONLY) < 0);
  CHECK(write(STDOUT_FILENO, "opened 3007\n", 12) == 12 && write(STDERR_FILENO, "done\n", 5) == 5);
}

static void write_megabytes(int count) {
  static char block[1 << 20];
  const int file = open("stage.dat", O_WRONLY | O_CREAT, 0600);
  for (int i = 0; i < count; ++i) CHECK(pwrite(file, block, sizeof block, 0) == sizeof block);
  close(file);
}

/* Far more opens between two of taushim's looks than it keeps names for. */
static void burst_of_files(void) {
  char name[32];
  const double begin = on_cpu();
  for (int i = 0; i < 20000; ++i) {
    snprintf(name, sizeof name, "part%d", i);
    const int file = open(name, O_WRONLY | O_CREAT, 0600);
    CHECK(write(file, name, sizeof name) == sizeof name && close(file) == 0);
  }
  tell("on_cpu", on_cpu() - begin);
}

static void late_to_finalize(void) {
  if (rank == 0) usleep(800000);
}

static int sleep_in_callback(MPI_Comm comm, int keyval, void* value, void* state) {
  (void)comm, (void)keyval, (void)value, (void)state;
  usleep(500000);
  return MPI_SUCCESS;
}

static void slow_finalize(void) {
  int keyval = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sleep_in_callback, &keyval, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
  BURN(0.5);
}

static void whole_life(void) {
  const double begin = wall();
  BURN(0.3);
  usleep(400000);
  write_megabytes(20);
  const double before = wall(), before_cpu = on_cpu();
  start();
  const double started = wall();
  usleep(300000);
  MPI_Finalize();
  const double ended = wall(), ended_cpu = on_cpu();
  BURN(0.2);
  usleep(300000);
  write_megabytes(10);
  tell("before_init_seconds", before - begin), tell("before_init_cpu_seconds", before_cpu);
  tell("init_seconds", started - before), tell("wall", wall() - begin);
  tell("after_finalize_seconds", wall() - ended), tell("after_finalize_cpu_seconds", on_cpu() - ended_cpu);
}

OUTLINED static void meet(void) { MPI_Barrier(WORLD); /* site: meet */ }

OUTLINED static double phase(int microseconds) {
  const double begin = wall();
  usleep(microseconds);
  const double seconds = wall() - begin;
  meet();
  return seconds;
}

/* Each rank is late in one of two phases, so that their totals are equal. */
static void two_phases(void) {
  double first = 0, second = 0;
  for (int i = 0; i < 20; ++i) {
    first += phase(rank == 0 ? 20000 : 4000);  /* site: first */
    second += phase(rank == 0 ? 4000 : 20000); /* site: second */
  }
  printf("first%d %f\nsecond%d %f\n", rank, first, rank, second);
}

static void many_collectives(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  for (int i = 0; i < 1000; ++i) MPI_Barrier(i % 2 == 0 ? WORLD : copy);
}

static void* listen_for_stop(void* unused) {
  MPI_Recv(NULL, 0, MPI_INT, rank, 9, WORLD, MPI_STATUS_IGNORE);
  return unused;
}

static void listener(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, listen_for_stop, NULL);
  for (int i = 0; i < 6; ++i) {
    BURN(0.1);
    MPI_Barrier(WORLD);
  }
  MPI_Send(NULL, 0, MPI_INT, rank, 9, WORLD);
  pthread_join(thread, NULL);
}

static void poll_for(int rounds, int work) {
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_INT, 0, 0, WORLD, &request);
  const double begin = on_cpu();
  for (int i = 0, is_done = 0; i < rounds; ++i) {
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    for (volatile int turn = 0; turn < work; ++turn) continue;
  }
  tell("loop", on_cpu() - begin);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void loop_of_tests(void) { poll_for(4000000, 0); }
static void tests_between_work(void) { poll_for(20000, 20000); }

/* Rank 0 spends most of its time waiting for rank 1. */
static void plain(void) {
  fclose(fopen(rank == 0 ? "ready0" : "ready1", "w"));
  for (int i = 0; i < 10; ++i) {
    if (rank == size - 1) BURN(0.1);
    MPI_Barrier(WORLD); /* site: plain */
  }
}

static void replaced(void) {
  CHECK(rename(arguments[2], arguments[3]) == 0);
  meet();
}

static void* whole_job(void* unused) {
  usleep(100000);
  start();
  meet();
  MPI_Finalize();
  return unused;
}

static void first_thread_ends(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, whole_job, NULL);
  pthread_exit(NULL);
}

/* All that a stored run needs in order to have each kind of record. */
static void one_of_each(void) {
  start();
  usleep(300000); /* site: nap */
  for (const double end = on_cpu() + 0.4; on_cpu() < end;) touch_fresh_pages();
  for (int i = 0; i < 3; ++i) look_up_names(), meet();
  MPI_Finalize();
  usleep(300000);
}

static void exchange(void) {
  static char message[1 << 16];
  for (int i = 0; i < 50; ++i)
    MPI_Sendrecv_replace(message, sizeof message, MPI_CHAR, 1 - rank, 0, 1 - rank, 0, WORLD,
                         MPI_STATUS_IGNORE);
}

MAIN(SCENARIO(start, sleeps), SCENARIO(start, kernel_work), SCENARIO(start, many_opens),
     SCENARIO(start, burst_of_files), SCENARIO(start, late_to_finalize), SCENARIO(NULL, whole_life),
     SCENARIO(start, two_phases), SCENARIO(start, many_collectives), SCENARIO(start_with_threads, listener),
     SCENARIO(start, loop_of_tests), SCENARIO(start, tests_between_work), SCENARIO(start, plain),
     SCENARIO(start, replaced), SCENARIO(NULL, first_thread_ends), SCENARIO(NULL, one_of_each),
     SCENARIO(start, exchange), SCENARIO(start, slow_finalize))
