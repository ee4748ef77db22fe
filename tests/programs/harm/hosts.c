/* Programs that use libc as real ones do: from handlers, under their own locks, and in many ways. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <wchar.h>

#include "tests/programs/scenario.h"

static int log_file;
static char block[1 << 20];

static long number(void) { return strtol(arguments[2], NULL, 10); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void compute(double seconds) {
  for (const double end = now() + seconds; now() < end;)
    for (volatile int i = 0; i < 200; ++i) continue;
}

static int create(const char* name) { return open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644); }

static void put(int file, const char* text) { CHECK(write(file, text, strlen(text)) >= 0); }

/* Starts MPI with the scenarios' signals blocked, so that MPI's threads never receive them. */
static void start_quietly(void) {
  sigset_t ours;
  sigemptyset(&ours);
  sigaddset(&ours, SIGALRM);
  sigaddset(&ours, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &ours, NULL);
  start_with_threads();
  pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
}

static void handle(int signal, void (*handler)(int)) {
  sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

/* Standard error goes through a filter, which ends only when nobody holds its pipe. */
static void tee_stderr(void) {
  FILE* filter = popen("cat > errors.log", "w"); /* NOLINT(cert-env33-c) */
  const int saved = dup(2);
  dup2(fileno(filter), 2);
  start_quietly();
  compute(0.1);
  dup2(saved, 2);
  printf("logger ended %d\n", pclose(filter));
  MPI_Finalize();
}

static void closed_stderr(void) {
  start_quietly();
  fclose(stderr);
  FILE* result = fopen("result.dat", "w");
  fputs("42\n", result);
  MPI_Finalize();
  fclose(result);
}

/* Standard error is a full pipe that nobody reads. The program itself never writes to it. */
static void full_stderr(void) {
  fcntl(2, F_SETFL, O_NONBLOCK);
  while (write(2, block, 4096) > 0) continue;
  fcntl(2, F_SETFL, 0);
}

static void deny(long call, unsigned action, unsigned flags) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){4, rules}) == 0);
}

static void* compute_a_little(void* unused) {
  compute(0.4);
  return unused;
}

/* A seccomp filter kills the caller of perf_event_open. With argument 0 it is installed before MPI_Init,
 * and with 1 after it, for all threads. With 2 it kills on sched_setattr, which sampling can do without. */
static void deadly_filter(void) {
  if (number() != 1)
    deny(number() == 0 ? SYS_perf_event_open : SYS_sched_setattr, SECCOMP_RET_KILL_PROCESS, 0);
  start_quietly();
  compute(0.1);
  if (number() == 1) deny(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS, SECCOMP_FILTER_FLAG_TSYNC);
  pthread_t thread = 0;
  CHECK(pthread_create(&thread, NULL, compute_a_little, NULL) == 0 && pthread_join(thread, NULL) == 0);
  MPI_Finalize();
  puts("done");
}

/* A thread in which any system call but the program's own would end the process. */
static void* use_files_in_a_sandbox(void* unused) {
  enum { files = 300 };
  static const int allowed[] = {SYS_openat, SYS_write, SYS_pread64, SYS_close, SYS_exit, SYS_clock_gettime};
  enum { count = sizeof allowed / sizeof *allowed };
  struct sock_filter rules[count + 3] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
  for (int i = 0; i < count; ++i)
    rules[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed[i], count - i, 0);
  rules[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  rules[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count + 3, rules}) == 0);
  int all[files];
  for (int i = 0; i < files; ++i) {
    snprintf(block, 100, "probe%d.dat", i);
    all[i] = open(block, O_RDWR | O_CREAT, 0644);
  }
  for (int i = 0; i < 10 * files; ++i) put(all[i % files], "0123456789");
  for (int i = 0; i < files; ++i) CHECK(pread(all[i], block, 100, 0) == 100 && close(all[i]) == 0);
  syscall(SYS_exit, 0);
  return unused;
}

static void sandboxed_file_calls(void) {
  pthread_t thread = 0;
  CHECK(pthread_create(&thread, NULL, use_files_in_a_sandbox, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void many_open(void) {
  const long count = number();
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  FILE** files = calloc(count, sizeof(FILE*));
  for (long i = 0; i < count; ++i) {
    snprintf(block, 100, "probe%ld.dat", i);
    CHECK((files[i] = fopen(block, "w")) != NULL);
  }
  for (int step = 0; step < 1000; ++step) {
    for (long i = 0; i < count; ++i) fprintf(files[i], "%9d\n", step);
  }
  for (long i = 0; i < count; ++i) fclose(files[i]);
  free(files);
}

/* How often this thread has slept. One that only forks and writes to the page cache hardly ever does. */
static long sleeps(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

static FILE* log_stream;
static long most_sleeps;

static void flush_log(void) {
  const long before = sleeps();
  fflush(log_stream);
  if (sleeps() - before > most_sleeps) most_sleeps = sleeps() - before;
}

static void log_of_child(void) {
  log_stream = fopen("child.log", "w");
  fputs("child\n", log_stream);
  flush_log();
  _exit(most_sleeps > 50);
}

/* A logger's fork handlers, which were set up before MPI_Init. */
static void fork_handlers(void) {
  log_stream = fopen("parent.log", "w");
  pthread_atfork(flush_log, NULL, log_of_child);
  start_quietly();
  for (int i = 0; i < 100; ++i) {
    fputs("about to fork\n", log_stream);
    int status = 1;
    CHECK(waitpid(fork(), &status, 0) > 0 && status == 0);
    barriers(1);
  }
  MPI_Finalize();
}

static volatile sig_atomic_t reaped;

static void log_child(__attribute__((unused)) int signal) {
  const int saved = errno;
  const long before = sleeps();
  for (; waitpid(-1, NULL, WNOHANG) > 0; ++reaped) put(log_file, "child ended\n");
  if (sleeps() - before > most_sleeps) most_sleeps = sleeps() - before;
  errno = saved;
}

/* A task farm whose handler logs each child, often in the middle of the next fork. */
static void sigchld_log(void) {
  log_file = create("tasks.log");
  handle(SIGCHLD, log_child);
  for (int i = 0; i < 1000; ++i) {
    if (fork() == 0) _exit(0);
  }
  while (reaped < 1000) usleep(100);
  signal(SIGCHLD, SIG_DFL);
  CHECK(most_sleeps < 500);
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t inside_loader;

static int log_module(struct dl_phdr_info* module, __attribute__((unused)) size_t bytes,
                      __attribute__((unused)) void* unused) {
  pthread_barrier_wait(&inside_loader);
  pthread_mutex_lock(&log_lock);
  put(log_file, module->dlpi_name);
  pthread_mutex_unlock(&log_lock);
  return 1;
}

static void* list_modules(void* unused) {
  dl_iterate_phdr(log_module, NULL);
  return unused;
}

/* One thread holds the loader's lock and wants the logger's, while the other writes under the logger's. */
static void loader_log(void) {
  log_file = create("app.log");
  pthread_barrier_init(&inside_loader, NULL, 2);
  pthread_mutex_lock(&log_lock);
  pthread_t thread = 0;
  CHECK(pthread_create(&thread, NULL, list_modules, NULL) == 0);
  pthread_barrier_wait(&inside_loader);
  for (int i = 0; i < 20; ++i) CHECK(write(log_file, block, sizeof block) > 0);
  pthread_mutex_unlock(&log_lock);
  pthread_join(thread, NULL);
}

static void count_child(__attribute__((unused)) int signal) { ++reaped; }

static void subreaper(void) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  start_quietly();
  handle(SIGCHLD, count_child);
  MPI_Finalize();
  printf("SIGCHLD %d\n", reaped);
}

#ifdef BIG_TLS
static __thread double scratch[25 << 20];
#else
static __thread double scratch[2];
#endif

static void big_tls(void) {
  scratch[rank] = 1;
  compute(0.3);
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(block, 200, status) != NULL) {
    if (strncmp(block, "VmRSS:", 6) == 0)
      printf("%ld\n", strtol(block + 6, NULL, 10) + (long)scratch[rank + 1]);
  }
  fclose(status);
}

/* NOLINTBEGIN(misc-no-recursion): it gives the file calls many stacks. */
static void by_other_path(int depth, unsigned turns);

__attribute__((noinline)) static void by_some_path(int depth, unsigned turns) {
  depth == 0 ? (void)!pwrite(log_file, block, 65536, 0)
             : ((turns & 1) != 0 ? by_some_path : by_other_path)(depth - 1, turns / 2);
  __asm__ volatile("");
}

__attribute__((noinline)) static void by_other_path(int depth, unsigned turns) {
  by_some_path(depth, turns);
  __asm__ volatile("");
}
/* NOLINTEND(misc-no-recursion) */

/* A child made by a raw clone runs no fork handlers. It writes a file, and calls MPI_Wtime from a new
 * site. */
static void raw_fork(void) {
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
    log_file = create("child.dat");
    usleep(100000);
    MPI_Wtime();
    for (unsigned turns = 0; turns < 10000; ++turns) by_some_path(8, turns);
    _exit(0);
  }
  int sum = 1;
  for (int i = 0; i < 100; ++i) barriers(1), compute(0.001);
  for (int i = 0; i < 100; ++i) MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD), compute(0.001);
  for (int i = 0; i < 100; ++i) MPI_Bcast(&sum, 1, MPI_INT, 0, WORLD), compute(0.001);
  wait(NULL);
}

static void* read_for_ever(void* unused) {
  CHECK(read(log_file, block, 1) < 0);
  return unused;
}

static void cancelled_read(void) {
  CHECK(mkfifo("steer", 0600) == 0);
  log_file = open("steer", O_RDWR);
  pthread_t thread = 0;
  void* result = NULL;
  CHECK(pthread_create(&thread, NULL, read_for_ever, NULL) == 0);
  usleep(50000);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
  CHECK(result == PTHREAD_CANCELED); /* NOLINT(performance-no-int-to-ptr) */
}

static sigjmp_buf timed_out;
static void jump(__attribute__((unused)) int signal) { siglongjmp(timed_out, 1); }

/* A read times out after 10 ms. Then the rank computes, or sleeps if the argument is 1. */
static void jump_out(void) {
  CHECK(mkfifo("steer", 0600) == 0);
  log_file = open("steer", O_RDWR);
  handle(SIGALRM, jump);
  if (sigsetjmp(timed_out, 1) == 0) {
    ualarm(10000, 0);
    CHECK(read(log_file, block, 1) < 0);
  }
  number() == 0 ? compute(1) : (void)sleep(1);
}

/* Writes 1 MiB to each of several files, which reuse each other's descriptor numbers. */
static void reopen(void) {
  FILE* file = fopen("step0.dat", "w");
  for (char name[] = "step0.dat"; name[4] < '5'; ++name[4]) {
    file = freopen(name, "w", file);
    CHECK(fwrite(block, 1, sizeof block, file) == sizeof block && fflush(file) == 0);
  }
  fclose(file);
  log_file = mkstemp((char[]){"tmpXXXXXX"});
  CHECK(write(log_file, block, sizeof block) == sizeof block && close(log_file) == 0);
  CHECK(mkdir("below", 0777) == 0 && chdir("below") == 0);
  usleep(200000);
  log_file = create("step0.dat");
  CHECK(write(log_file, block, sizeof block) == sizeof block && close(log_file) == 0 && chdir("..") == 0);
}

static void* print_lines(void* stream) {
  for (int i = 0; i < 100000; ++i) fprintf(stream, "line %d\n", i);
  return NULL;
}

static void shared_stream(void) {
  FILE* stream = fopen("shared.log", "w");
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(threads + i, NULL, print_lines, stream);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  fclose(stream);
}

/* What _FORTIFY_SOURCE makes of pread and fgets. NOLINTBEGIN(readability-redundant-declaration) */
ssize_t __pread_chk(int, void*, size_t, off_t, size_t);
char* __fgets_chk(char*, size_t, int, FILE*);
/* NOLINTEND(readability-redundant-declaration) */

/* NOLINTBEGIN(bugprone-macro-parentheses): a statement. */
#define WRITE_BY(name, statement)            \
  file = fopen(name, "w");                   \
  for (long i = 0; i < 1000; ++i) statement; \
  fclose(file)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Eleven files of 1,000,000 bytes are written, and 4,000,000 bytes are read. */
static void every_way(void) {
  FILE* file = NULL;
  WRITE_BY("fprintf", fprintf(file, "%999ld\n", i));
  WRITE_BY("putc", for (int j = 0; j < 1000; ++j) putc('x', file));
  WRITE_BY("fseeko64", (fwrite(block, 1, 1000, file), fseeko64(file, 0, SEEK_END)));
  WRITE_BY("rewind", (fwrite(block, 1, 1000, file), rewind(file)));
  WRITE_BY("fflush_null", (fwrite(block, 1, 1000, file), fflush(NULL)));
  WRITE_BY("fwprintf", fwprintf(file, L"%999ld\n", i));
  WRITE_BY("dprintf", dprintf(fileno(file), "%999ld\n", i));
  WRITE_BY("pwritev2", pwritev2(fileno(file), &(struct iovec){block, 1000}, 1, -1, 0));
  WRITE_BY("syscall", syscall(SYS_write, fileno(file), block, 1000));
  const int in = open("fprintf", O_RDONLY);
  for (long i = 0; i < 1000; ++i) __pread_chk(in, block, 1000, 1000 * i, sizeof block);
  WRITE_BY("sendfile", sendfile(fileno(file), in, NULL, 1000));
  WRITE_BY("write", CHECK(write(fileno(file), block, 1000) == 1000));
  for (file = fopen("fprintf", "r"); __fgets_chk(block, sizeof block, 2000, file) != NULL;) continue;
  for (file = fopen("putc", "r"); fgetc(file) != EOF;) continue;
}

/* Moves bytes through sockets, pipes and devices, none of which counts as a file. */
static void sockets_and_pipes(void) {
  int ends[4];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && pipe(ends + 2) == 0);
  FILE* nowhere = fopen("/dev/null", "w");
  for (int i = 0; i < 2000; ++i) {
    CHECK(write(ends[i % 2 == 0 ? 1 : 3], block, 4096) == 4096 &&
          read(ends[i % 2 == 0 ? 0 : 2], block, 4096) == 4096);
    CHECK(fwrite(block, 1, 8192, nowhere) == 8192);
  }
}

/* Only rank 0 works, and it only reads: with fseek and fread, or, if the argument is 1, with raw system
 * calls that the shim cannot see. */
static void one_rank_reads(void) {
  FILE* file = rank == 0 ? fopen("table.dat", "w+") : NULL;
  for (int i = 0; file != NULL && i < 8; ++i)
    CHECK(fwrite(block, sizeof block, 1, file) == 1 && fflush(file) == 0);
  for (int step = 0; step < 20; ++step) {
    for (long i = 0; file != NULL && i < (number() == 0 ? 40000 : 1200); ++i) {
      CHECK(number() == 0 ? fseek(file, i * 769 % 2048 * 4096 + 64, SEEK_SET) == 0 &&
                                fread(block, 64, 1, file) == 1 /* site: seek */
                          : syscall(SYS_pread64, fileno(file), block, sizeof block, i % 8 << 20) > 0);
    }
    barriers(1);
  }
}

/* Each pipe is open for a moment, most of which the rank waits on it. */
static void brief_pipes(void) {
  for (int i = 0; i < 50; ++i) {
    int ends[2];
    CHECK((i % 2 == 0 ? pipe(ends) : syscall(SYS_pipe2, ends, 0)) == 0);
    if (fork() == 0) {
      usleep(10000);
      _exit(0);
    }
    CHECK(close(ends[1]) == 0 && read(ends[0], block, 1) == 0 && close(ends[0]) == 0 && wait(NULL) > 0);
  }
}

/* Two descriptors whose recorded paths mislead. One is closed and reused without the shim seeing it, and
 * the other is a link to /dev/null. */
static void mistaken_names(void) {
  CHECK(syscall(SYS_close, open("/usr", O_RDONLY)) == 0 && symlink("/dev/null", "link") == 0);
  const int files[] = {mkstemp((char[]){"tmpXXXXXX"}), open("link", O_WRONLY)};
  for (int i = 0; i < 20; ++i, usleep(15000)) CHECK(write(files[i % 2], block, sizeof block) == sizeof block);
}

static void nonblocking_mpi_io(void) {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  for (long i = 0; i < 20; ++i) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_File_iwrite_at(file, i << 20, block, sizeof block, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_File_close(&file);
}

/* The process ends with its last thread. */
static void main_thread_leaves(void) {
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  pthread_exit(NULL);
}

static void loader_error(void) {
  CHECK(dlopen("/no/such/library.so", RTLD_NOW) == NULL);
  MPI_Comm_size(WORLD, &size);
  CHECK(dlerror() != NULL);
}

static void nothing(void) {}

MAIN(SCENARIO(NULL, tee_stderr), SCENARIO(NULL, closed_stderr), SCENARIO(start, full_stderr),
     SCENARIO(NULL, deadly_filter), SCENARIO(start_quietly, sandboxed_file_calls), SCENARIO(start, many_open),
     SCENARIO(NULL, fork_handlers), SCENARIO(start_quietly, sigchld_log), SCENARIO(start_quietly, loader_log),
     SCENARIO(NULL, subreaper), SCENARIO(start, big_tls), SCENARIO(start, raw_fork),
     SCENARIO(start_quietly, cancelled_read), SCENARIO(start_quietly, jump_out), SCENARIO(start, reopen),
     SCENARIO(start_quietly, shared_stream), SCENARIO(start, every_way), SCENARIO(start, sockets_and_pipes),
     SCENARIO(start, one_rank_reads), SCENARIO(start, brief_pipes), SCENARIO(start, mistaken_names),
     SCENARIO(start, nonblocking_mpi_io), SCENARIO(NULL, main_thread_leaves), SCENARIO(start, loader_error),
     SCENARIO(start, nothing))
