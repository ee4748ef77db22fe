/* A random program, chosen by the seed in its first argument. Threads, signal handlers, fork handlers and
 * children all make file calls, while a library, the second argument, is opened and closed. What it prints,
 * what it leaves in its files and its exit status depend on the seed alone. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "tests/programs/scenario.h"

struct worker {
  uint64_t random;
  uint64_t digest;
  int number;
  int steps;
  int barriers;
  FILE* stream;
  int file;
  char name[32];
};

static int noise;
static FILE* log_stream;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
/* A child of a threaded process may not use the loader if another thread was inside it. */
static pthread_mutex_t loader_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int raised;

static unsigned below(struct worker* worker, unsigned bound) {
  worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
  return (unsigned)(worker->random >> 33) % bound;
}

static void note(struct worker* worker, long value) {
  worker->digest = (worker->digest ^ (uint64_t)value) * 0x100000001b3;
}

/* The timer's signals come at any moment, so what this handler writes is not part of the result. */
static void on_signal(int number) {
  const int saved = errno;
  if (number == SIGUSR1) ++raised;
  CHECK(pwrite(noise, "signal", 6, 0) == 6);
  close(open("noise", O_RDONLY));
  errno = saved;
}

static void before_fork(void) {
  pthread_mutex_lock(&log_lock);
  fflush(log_stream);
}
static void after_fork(void) { pthread_mutex_unlock(&log_lock); }

static int log_module(__attribute__((unused)) struct dl_phdr_info* module,
                      __attribute__((unused)) size_t bytes, void* worker) {
  CHECK(write(((struct worker*)worker)->file, "module", 6) == 6);
  return 1;
}

static void use_library(struct worker* worker, int may_call_mpi) {
  void* library = dlopen(arguments[2], (below(worker, 2) != 0 ? RTLD_NOW : RTLD_LAZY) |
                                           (below(worker, 3) == 0 ? RTLD_DEEPBIND : 0));
  CHECK(library != NULL);
  note(worker, (dlsym(library, "MPI_Send_c") != NULL) + (dlsym(RTLD_DEFAULT, "mpi_init_") != NULL));
  if (may_call_mpi != 0) {
    ((void (*)(void))dlsym(library, "opened_barrier"))();
    ++worker->barriers;
  }
  note(worker, dlclose(library));
}

static void make_child(struct worker* worker) {
  const unsigned kind = below(worker, 3), code = below(worker, 100);
  pthread_mutex_lock(&loader_lock);
  const pid_t child = kind == 0 ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
  if (child == 0) {
    CHECK(write(worker->file, "child", 5) == 5 && close(worker->file) == 0);
    if (kind == 1) use_library(worker, 0);
    if (kind == 2) execlp("true", "true", NULL);
    _exit((int)code);
  }
  pthread_mutex_unlock(&loader_lock);
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  note(worker, status);
}

static void* work(void* argument);

static void open_files(struct worker* worker) {
  snprintf(worker->name, sizeof worker->name, "out-%d-%d.dat", rank, worker->number);
  worker->file = open(worker->name, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  worker->stream = fopen(worker->name, "a+e");
}

/* NOLINTNEXTLINE(misc-no-recursion): a thread starts others. */
static void take_step(struct worker* worker) {
  char bytes[6000];
  const size_t count = below(worker, sizeof bytes);
  memset(bytes, 'a' + (int)below(worker, 26), count);
  const int is_main = worker->number == 1;
  errno = 1000;
  switch (below(worker, 16)) {
    case 0: return note(worker, write(worker->file, bytes, count) + errno);
    case 1: return note(worker, pread(worker->file, bytes, count, below(worker, 9000)) + errno);
    case 2:
      return note(worker, fseek(worker->stream, 0, SEEK_END) + (long)fwrite(bytes, 1, count, worker->stream));
    case 3:
      return note(worker, fseek(worker->stream, 0, SEEK_END) + fprintf(worker->stream, "%zu\n", count) +
                              fflush(worker->stream));
    case 4: return note(worker, fseek(worker->stream, (long)count, SEEK_SET) + (long)fgetc(worker->stream));
    case 5:
      return note(worker,
                  open("missing/file", O_RDONLY) + read(-1, bytes, 1) + open((char*)8, O_RDONLY) + errno);
    case 6: return note(worker, (worker->stream = freopen(worker->name, "a+e", worker->stream)) != NULL);
    case 7: note(worker, close(worker->file) + fclose(worker->stream)); return open_files(worker);
    case 8: return note(worker, pthread_kill(pthread_self(), SIGUSR1));
    case 9: return make_child(worker);
    case 10:
    case 11:
      pthread_mutex_lock(&loader_lock);
      count % 2 == 0 ? use_library(worker, is_main) : note(worker, dl_iterate_phdr(log_module, worker));
      pthread_mutex_unlock(&loader_lock);
      return;
    case 12:
      pthread_mutex_lock(&log_lock);
      fputs("step\n", log_stream);
      pthread_mutex_unlock(&log_lock);
      return;
    case 13: return note(worker, is_main != 0 ? MPI_Barrier(WORLD) + ++worker->barriers : MPI_Wtime() >= 0);
    case 14:
      if (worker->steps >= 10) {
        struct worker others[2];
        pthread_t threads[2];
        for (int i = 0; i < 2; ++i) {
          others[i] = (struct worker){below(worker, 1U << 30), 0, 2 * worker->number + i, worker->steps / 12};
          CHECK(pthread_create(&threads[i], NULL, work, &others[i]) == 0);
        }
        for (int i = 0; i < 2; ++i) note(worker, pthread_join(threads[i], NULL) + (long)others[i].digest);
      }
      return;
    default: return note(worker, syscall(SYS_write, worker->file, bytes, count));
  }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void* work(void* argument) {
  struct worker* worker = argument;
  open_files(worker);
  for (int step = 0; step < worker->steps; ++step) take_step(worker);
  note(worker, close(worker->file) + fclose(worker->stream));
  return NULL;
}

int main(__attribute__((unused)) int argc, char** argv) {
  arguments = argv;
  noise = open("noise", O_WRONLY | O_CREAT, 0644);
  log_stream = fopen("noise", "a");
  pthread_atfork(before_fork, after_fork, after_fork);
  sigset_t timer;
  sigemptyset(&timer);
  sigaddset(&timer, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &timer, NULL); /* MPI's threads take none of its signals. */
  start_with_threads();
  pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
  const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
  sigaction(SIGUSR1, &action, NULL);
  sigaction(SIGALRM, &action, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 700}, {0, 700}}, NULL);

  struct worker first = {strtoul(argv[1], NULL, 10), 0, 1, 200};
  work(&first);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  MPI_Finalize();
  printf("%d %d %lx\n", first.barriers, raised, (unsigned long)first.digest);
  return (int)(first.digest % 100);
}
