/* Jobs that never end, and some that are only slow. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/programs/naps.h"
#include "tests/programs/scenario.h"

static void compute_forever(void) {
  for (;;) pause(); /* site: pause */
}

static void receive_from(int source, int tag, MPI_Comm comm) {
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE); /* site: receive */
}

static void receive_pair(void) {
  barriers(5);
  receive_from(1 - rank, 7, WORLD);
}

/* Ranks 0-2 wait round a cycle, on a communicator that numbers them backwards. Rank 3 waits behind it. */
static void long_cycle(void) {
  MPI_Comm backwards;
  MPI_Comm_split(WORLD, rank == 3, -rank, &backwards);
  int value = 0;
  MPI_Request request;
  if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 5, backwards);
  if (rank == 1) receive_from(0, MPI_ANY_TAG, backwards);
  if (rank == 2) {
    MPI_Irecv(&value, 1, MPI_INT, 2, 6, backwards, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* site: wait */
  }
  barriers(1);
}

static void mismatch(void) {
  barriers(2);
  int value = 0;
  if (rank == 0) MPI_Bcast(&value, 1, MPI_INT, 1, WORLD); /* site: mismatch */
  barriers(1);
}

static void last_computes(void) {
  barriers(1);
  if (rank == size - 1) compute_forever();
  int value = 0;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD); /* site: allreduce */
}

static void one_finalizes(void) {
  if (rank == 1) receive_from(MPI_ANY_SOURCE, 3, WORLD);
}

static void one_polls(void) {
  if (rank == 1) compute_forever();
  int value = 0, done = 0;
  MPI_Request request;
  MPI_Irecv(&value, 1, MPI_INT, 1, 9, WORLD, &request);
  while (!done) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* site: test */
    usleep(1000);
  }
}

static void wait_for_release(void) {
  while (access("release", F_OK) != 0) usleep(10000);
}

static void* send_when_released(void* unused) {
  wait_for_release();
  MPI_Send(&rank, 1, MPI_INT, 3, 0, WORLD);
  return unused;
}

/* Two cycles of waits that are not deadlocks, and end once the file `release` exists. One has a wildcard
 * receive, and the other a thread that has not called MPI yet. */
static void slow(void) {
  pthread_t sender = 0;
  if (rank == 0) receive_from(MPI_ANY_SOURCE, 0, WORLD);
  if (rank == 1) receive_from(0, 0, WORLD);
  if (rank == 2) pthread_create(&sender, NULL, send_when_released, NULL);
  if (rank == 2 || rank == 3) receive_from(5 - rank, 0, WORLD);
  if (rank == 4) wait_for_release();
  const int next[] = {1, MPI_PROC_NULL, MPI_PROC_NULL, 2, 0};
  MPI_Send(&rank, 1, MPI_INT, next[rank], 0, WORLD);
  if (rank == 2) pthread_join(sender, NULL);
}

static void threaded_receive_pair(void) { receive_pair(); }

static void close_and_broadcast(void) {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_sync(file);
  int value = 0;
  if (rank != 0) MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
  MPI_File_close(&file); /* site: close */
}

static void fence_and_barrier(void) {
  static int memory;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&memory, sizeof memory, 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_fence(0, window);
  if (rank == 0) MPI_Win_fence(0, window); /* site: fence */
  barriers(1);
}

static void roots(void) {
  int sum = 0;
  MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, rank, WORLD); /* site: roots */
}

/* One side wraps its tags round, and the other does not. */
static void wrapped_tags(void) {
  for (int tag = 0; tag < 1100; ++tag) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(&tag, 1, MPI_INT, 1 - rank, tag % 1000, WORLD, &request); /* site: wrapped */
    receive_from(1 - rank, tag, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

/* In the next three, a rank keeps the other waiting until the file `release` exists. */

__attribute__((noinline)) static void one_long_loop(void) {
  while (access("release", F_OK) != 0) {
    for (volatile int turn = 0; turn < 20000000; ++turn) continue;
  }
}

static void long_computation(void) {
  if (rank == 1) one_long_loop();
  barriers(1);
}

static void waits_for_child(void) {
  const pid_t child = rank == 1 ? fork() : -1;
  if (child == 0) wait_for_release(), _exit(0);
  if (child > 0) waitpid(child, NULL, 0);
  barriers(1);
}

/* The receiver's buffer is a page that arrives late, as over a slow link. */
static void on_late_page(int number, siginfo_t* cause, void* context) {
  (void)number, (void)context;
  wait_for_release();
  mprotect((char*)cause->si_addr - (uintptr_t)cause->si_addr % 4096, 4096, PROT_READ | PROT_WRITE);
}

static void long_transfer(void) {
  enum { BYTES = 64 << 20 };
  char* buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_vector(BYTES / 1024, 512, 1024, MPI_BYTE, &strided);
  MPI_Type_commit(&strided);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_late_page, .sa_flags = SA_SIGINFO}, NULL);
  mprotect(buffer + BYTES / 2, rank == 1 ? 4096 : 0, PROT_NONE);
  if (rank == 0) MPI_Send(buffer, 1, strided, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(buffer, 1, strided, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

MAIN(SCENARIO(start, close_and_broadcast), SCENARIO(start, fence_and_barrier), SCENARIO(start, roots),
     SCENARIO(start, wrapped_tags), SCENARIO(start, long_computation), SCENARIO(start, waits_for_child),
     SCENARIO(start, long_transfer), SCENARIO(start, receive_pair), SCENARIO(start, long_cycle),
     SCENARIO(start, mismatch), SCENARIO(start, last_computes), SCENARIO(start, one_finalizes),
     SCENARIO(start, one_polls), SCENARIO(start_with_threads, slow),
     SCENARIO(start_with_threads, threaded_receive_pair))
