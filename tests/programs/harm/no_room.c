/* Programs that use up the disk, the descriptors or the memory that taushim needs. Each prints "done" if
 * it got to its end. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#include "tests/programs/scenario.h"

#define TIMES_10(code) code code code code code code code code code code

/* Makes 1000 sends, each from a site of its own. */
static void send_from_many_sites(void) { /* NOLINT(readability-function-size) */
  TIMES_10(TIMES_10(TIMES_10(MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);)))
}

static void set_limit(int resource, rlim_t value) {
  struct rlimit limit;
  CHECK(getrlimit(resource, &limit) == 0);
  limit.rlim_cur = value;
  CHECK(setrlimit(resource, &limit) == 0);
}

static void fill_disk(const char* path) {
  static const char block[4096];
  const int file = open(path, O_WRONLY | O_CREAT, 0666);
  while (write(file, block, sizeof block) > 0) continue;
  CHECK(errno == ENOSPC);
  close(file);
}

static void use_all_descriptors(void) {
  set_limit(RLIMIT_NOFILE, 100);
  while (dup(STDIN_FILENO) >= 0) continue;
}

static void done(void) {
  puts("done");
  fflush(stdout);
}

/* Arguments: the fault, and whether to `finalize`, `recover` and finalize, or `die`. */
static void fault(void) {
  barriers(5);
  MPI_Pcontrol(2);
  const char* const kind = arguments[2];
  if (strcmp(kind, "full_disk") == 0) fill_disk("disk/filler");
  if (strcmp(kind, "file_size") == 0) set_limit(RLIMIT_FSIZE, 4096);
  if (strcmp(kind, "descriptors") == 0) use_all_descriptors();
  if (strcmp(kind, "removal") == 0) CHECK(system("rm -r taushim-*") == 0); /* NOLINT(cert-env33-c) */
  for (int i = 0; i < 3; ++i) send_from_many_sites();
  if (strcmp(arguments[3], "recover") == 0) {
    unlink("disk/filler");
    set_limit(RLIMIT_FSIZE, RLIM_INFINITY);
    set_limit(RLIMIT_NOFILE, 1000);
  }
  MPI_Pcontrol(2);
  done();
  if (strcmp(arguments[3], "finalize") != 0) raise(SIGKILL);
}

static void small_files_from_the_start(void) {
  set_limit(RLIMIT_FSIZE, (rlim_t)strtol(arguments[2], NULL, 10));
  start();
  barriers(5);
  MPI_Finalize();
  done();
}

/* Every path down this tree is a stack of its own. */
__attribute__((noinline)) static void branch(int depth) { /* NOLINT(misc-no-recursion) */
  if (depth == 0) {
    MPI_Barrier(WORLD);
  } else {
    branch(depth - 1);
    branch(depth - 1);
  }
  __asm__ volatile("");
}

static void* call_once(void* unused) {
  barriers(1);
  return unused;
}

static void call_from_a_new_thread(void) {
  pthread_t thread = 0;
  pthread_create(&thread, NULL, call_once, NULL);
  pthread_join(thread, NULL);
}

static void many_stacks(void) {
  call_from_a_new_thread();
  branch((int)strtol(arguments[2], NULL, 10));
  done();
}

static long resident_kilobytes(void) {
  char text[128] = "";
  const int file = open("/proc/self/statm", O_RDONLY);
  CHECK(read(file, text, sizeof text - 1) > 0);
  close(file);
  return strtol(strchr(text, ' '), NULL, 10) * sysconf(_SC_PAGESIZE) / 1024;
}

static void churn(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request requests[2];
    int in = 0, out = 0;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Irecv(&in, 1, type, 0, round % 30000, comm, &requests[0]);
    MPI_Isend(&out, 1, type, 0, round % 30000, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    if (round % 10 == 0) call_from_a_new_thread();
  }
}

/* Prints how many kilobytes the process grew by in the last four fifths of its work. */
static void long_life(void) {
  churn(3000);
  const long before = resident_kilobytes();
  churn(12000);
  printf("%ld\n", resident_kilobytes() - before);
}

MAIN(SCENARIO(start, fault), SCENARIO(NULL, small_files_from_the_start),
     SCENARIO(start_with_threads, many_stacks), SCENARIO(start_with_threads, long_life))
