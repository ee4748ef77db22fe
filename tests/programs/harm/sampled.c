/* Legal programs that a sampler or an unwinder could harm. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

#ifdef OWN_MALLOC
void* __libc_malloc(size_t bytes); /* NOLINT(bugprone-reserved-identifier) */
void* malloc(size_t bytes) { return __libc_malloc(bytes); }
#endif

static atomic_int is_done;

/* NOLINTNEXTLINE(misc-no-recursion): it makes a deep stack. */
OUTLINED static void descend(int depth, double seconds, int calls_mpi) {
  volatile char frame[100 + depth];
  if (depth > 0) descend(depth - 1, seconds, calls_mpi);
  if (depth == 0) BURN(seconds);
  if (depth == 0 && calls_mpi) MPI_Barrier(WORLD);
  frame[0] = 0;
}

static void deep_stack(void) { descend(5, 0.15, 1); }

static int visit_module(UNUSED struct dl_phdr_info* module, UNUSED size_t bytes, UNUSED void* context) {
  descend(3, 1e-4, 0);
  return 1;
}

static void* walk_modules(void* unused) {
  /* The loader's lock is not fair, so without the pause no other thread would get it. */
  while (!is_done) dl_iterate_phdr(visit_module, NULL), usleep(1);
  return unused;
}

static void loader_callback(void) {
  pthread_t walker;
  CHECK(pthread_create(&walker, NULL, walk_modules, NULL) == 0);
  for (int i = 0; i < 100; ++i) descend(i % 20, 0.002, 1);
  is_done = 1;
  pthread_join(walker, NULL);
}

static void coroutine_body(void) {
  BURN(0.15);
  CHECK(write(open("small.dat", O_CREAT | O_WRONLY, 0600), "x", 1) == 1);
}

static void coroutine(void) {
  enum { GUARD = 1 << 16, STACK = 8 << 10 };
  static ucontext_t caller, callee;
  char* memory = mmap(NULL, GUARD + STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(mprotect(memory + GUARD, STACK, PROT_READ | PROT_WRITE) == 0 && getcontext(&callee) == 0);
  callee.uc_stack = (stack_t){.ss_sp = memory + GUARD, .ss_size = STACK};
  callee.uc_link = &caller;
  makecontext(&callee, coroutine_body, 0);
  swapcontext(&caller, &callee);
}

/* Closes every descriptor and opens its own files under the same numbers. That closes MPI's too, so it
 * cannot call MPI_Finalize. */
static void closed_descriptors(void) {
  int files[30];
  descend(1, 0.05, 1);
  closefrom(3);
  for (int i = 0; i < 30; ++i) CHECK((files[i] = open(".", O_TMPFILE | O_RDWR, 0600)) == 3 + i);
  descend(200, 0.2, 1);
  for (int i = 0; i < 30; ++i) {
    struct stat status;
    CHECK(fstat(files[i], &status) == 0 && status.st_size == 0 && S_ISREG(status.st_mode));
  }
  _exit(0);
}

/* Closes its standard output and waits for the end of the pipe, which never comes if a thread of taushim
 * holds it open. */
static void closed_output(void) {
  int ends[2];
  char letter = 0;
  CHECK(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) == STDOUT_FILENO && close(ends[1]) == 0);
  start();
  usleep(50000);
  alarm(30);
  CHECK(close(STDOUT_FILENO) == 0 && read(ends[0], &letter, 1) == 0);
  MPI_Finalize();
}

static void load_and_unload(void) {
  void* library = dlopen("libresolv.so.2", RTLD_NOW);
  CHECK(library != NULL && dlclose(library) == 0);
}

/* The program takes its own perf samples. Its children use the loader, so they must not inherit the
 * loader's lock while taushim holds it. */
static void own_tools(void) {
  struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                  .size = sizeof event,
                                  .config = PERF_COUNT_SW_TASK_CLOCK,
                                  .sample_period = 1000000,
                                  .sample_type = PERF_SAMPLE_IP,
                                  .exclude_kernel = 1};
  const int counter = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
  const struct perf_event_mmap_page* ring =
      mmap(NULL, 17L * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, counter, 0);
  for (int i = 0; i < 60; ++i) {
    const pid_t child = fork();
    if (child == 0) alarm(30);
    load_and_unload();
    if (child == 0) exit(0);
    descend(i % 20, 0.004, 1);
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  /* Each sample has a header and an address. */
  tell("own_samples", ring == MAP_FAILED ? 0 : (double)ring->data_head / 16);
}

MAIN(SCENARIO(start, deep_stack), SCENARIO(start, loader_callback), SCENARIO(start, coroutine),
     SCENARIO(start, closed_descriptors), SCENARIO(NULL, closed_output), SCENARIO(start, own_tools))
