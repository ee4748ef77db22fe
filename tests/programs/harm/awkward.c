/* Valid programs that leave taushim little stack, memory or privilege, or that exit in a signal
 * handler. */
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/programs/naps.h"
#include "tests/programs/scenario.h"

#define TEN(x) x x x x x x x x x x

static void null_send(void) { MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD); }

static void done(void) {
  if (rank == 0) puts("done");
}

static pthread_barrier_t all_alive;

static void* call_and_stay(void* unused) {
  null_send();
  pthread_barrier_wait(&all_alive);
  return unused;
}

static void live_threads(void) {
  const int count = (int)strtol(arguments[2], NULL, 10);
  pthread_t threads[count];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_barrier_init(&all_alive, NULL, count);
  for (int i = 0; i < count; ++i) CHECK(pthread_create(threads + i, &attributes, call_and_stay, NULL) == 0);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  done();
}

/* Runs `body` on a stack of `bytes`, below which nothing is mapped, and returns how much of it was used. */
static size_t on_stack_of(size_t bytes, void* (*body)(void*)) {
  enum { GUARD = 1 << 20, PAINT = 0xA5 };
  unsigned char* memory = mmap(NULL, GUARD + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unsigned char* stack = memory + GUARD;
  CHECK(mprotect(stack, bytes, PROT_READ | PROT_WRITE) == 0);
  memset(stack, PAINT, bytes);
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, bytes);
  CHECK(pthread_create(&thread, &attributes, body, NULL) == 0 && pthread_join(thread, NULL) == 0);
  size_t untouched = 0;
  while (stack[untouched] == PAINT) ++untouched;
  return bytes - untouched;
}

static void* whole_job(void* unused) {
  start_with_threads();
  barriers(1);
  MPI_Finalize();
  return unused;
}

static void small_stack(void) {
  on_stack_of(128 << 10, whole_job);
  done();
}

static void* only_start(void* unused) {
  start_with_threads();
  return unused;
}

/* Takes every slow path of a call: new sites, a new communicator, full trace buffers and rounds of
 * views. */
static void* only_calls(void* unused) {
  MPI_Comm copy;
  MPI_Request request;
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
  for (int i = 0; i < 300; ++i) {
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, copy, &request);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, copy);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    usleep(100);
  }
  MPI_Pcontrol(2);
  MPI_Comm_free(&copy);
  return unused;
}

static void* only_end(void* unused) {
  MPI_Finalize();
  return unused;
}

static void stack_use(void) {
  const size_t starting = on_stack_of(1 << 20, only_start);
  const size_t calling = on_stack_of(1 << 20, only_calls);
  const size_t ending = on_stack_of(1 << 20, only_end);
  printf("%zu %zu %zu\n", starting, calling, ending);
}

static int entries_of(const char* folder) {
  int count = 0;
  DIR* entries = opendir(folder);
  CHECK(entries != NULL);
  while (readdir(entries) != NULL) ++count;
  closedir(entries);
  return count;
}

static long kilobytes_of(const char* field) {
  char line[256];
  long kilobytes = 0;
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status) != NULL) {
    if (strncmp(line, field, strlen(field)) == 0) kilobytes = strtol(line + strlen(field), NULL, 10);
  }
  fclose(status);
  return kilobytes;
}

static void print_holdings(void) {
  int descriptors = 1 << 30;
  /* The least of several looks, since the helper thread opens a file for a moment now and then. */
  for (int look = 0; look < 20; ++look, usleep(500)) {
    const int now = entries_of("/proc/self/fd");
    if (now < descriptors) descriptors = now;
  }
  unsigned long long handled = 0;
  for (int number = 1; number < 32; ++number) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL) handled |= 1ULL << number;
  }
  printf("{\"descriptors\": %d, \"threads\": %d, \"signals\": %llu, \"resident\": %ld, \"mapped\": %ld}\n",
         descriptors, entries_of("/proc/self/task"), handled, kilobytes_of("VmRSS:"),
         kilobytes_of("VmSize:"));
}

static void holdings(void) {
  start();
  for (int i = 0; i < 1000; ++i) {
    TEN(TEN(null_send();))
  }
  print_holdings();
  MPI_Finalize();
  print_holdings();
}

static void many_communicators(void) {
  int value = 0;
  for (int i = 0; i < 200000; ++i) {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    if (i % 1000 == 0) MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, 0, 0, 0, copy, MPI_STATUS_IGNORE);
    MPI_Comm_free(&copy);
  }
}

static void peak_of_many_communicators(void) {
  start();
  const long before = kilobytes_of("VmHWM:");
  many_communicators();
  MPI_Finalize();
  printf("%ld\n", kilobytes_of("VmHWM:") - before);
}

/* Libraries make this call in their exit handlers. Without taushim it takes no lock. */
static void ask_whether_finalized(void) {
  int flag = 0;
  MPI_Finalized(&flag);
}

/* NOLINTNEXTLINE(*-signal-handler,cert-sig30-c): that is the fault under test. */
static void leave(int signal) { exit(signal == SIGALRM ? 0 : 1); }

#ifdef MPICH
static void end_at_once(void) { _exit(0); }
#endif

static void exit_in_handler(void) {
#ifdef MPICH
  atexit(end_at_once); /* It runs after ours, and before UCX's destructors, which would deadlock in free. */
#endif
  start_with_threads();
  barriers(1);
  atexit(ask_whether_finalized);
  signal(SIGALRM, leave);
  ualarm(50000, 0);
  for (;;) {
    char* volatile memory = malloc(5000);
    free(memory);
  }
}

/* Like exit_in_handler, but the signal comes while taushim is making sites and writing its trace. */
static void exit_inside_a_call(void) {
  start();
  barriers(1);
  atexit(ask_whether_finalized);
  signal(SIGALRM, leave);
  ualarm(2000 + getpid() % 5000, 0);
  for (;;) null_send();
}

static void drops_privileges(void) {
  CHECK(setuid(65534) == 0);
  TEN(TEN(TEN(MPI_Comm_size(WORLD, &size);)))
  done();
}

static void tools_interface(void) {
  int level = 0;
  int variables = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
  for (int i = 0; i < 100000; ++i) MPI_T_cvar_get_num(&variables);
  start();
  barriers(1);
  usleep(20000);
  MPI_T_finalize();
  MPI_Finalize();
}

/* With RTLD_DEEPBIND, the plugin looks in its own MPI library before any preloaded one. The host starts
 * MPI, and makes as many barriers as its third argument says. */
static void deep_plugin(void) {
  void* plugin = dlopen(arguments[2], RTLD_NOW | RTLD_DEEPBIND);
  CHECK(plugin != NULL);
  barriers((int)strtol(arguments[3], NULL, 10));
  ((void (*)(void))dlsym(plugin, "opened_barrier"))();
  usleep(300000);
  if (arguments[4] != NULL) dlclose(plugin);
}

static void* send_from_thread(void* unused) {
  null_send();
  return unused;
}

/* Uses each feature for which taushim needs memory, files or messages. The printed sum depends on every
 * message. */
static void bit_of_everything(void) {
  int sum = 0;
  MPI_Comm half;
  MPI_Request requests[2];
  pthread_t thread;
  MPI_Comm_split(WORLD, 0, -rank, &half);
  for (int step = 0; step < 40; ++step) {
    int received = 0;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, step % 2 == 0 ? WORLD : half, requests);
    MPI_Isend(&step, 1, MPI_INT, step % 2 == 0 ? (rank + 1) % size : (size - rank) % size, 0,
              step % 2 == 0 ? WORLD : half, requests + 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &received, 1, MPI_INT, MPI_SUM, WORLD);
    sum += received;
    usleep(500);
  }
  CHECK(pthread_create(&thread, NULL, send_from_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  MPI_Pcontrol(2);
  MPI_Comm_free(&half);
  if (rank == 0) printf("sum %d\n", sum);
}

MAIN(SCENARIO(start_with_threads, live_threads), SCENARIO(NULL, small_stack), SCENARIO(NULL, stack_use),
     SCENARIO(NULL, holdings), SCENARIO(NULL, peak_of_many_communicators), SCENARIO(NULL, exit_in_handler),
     SCENARIO(NULL, exit_inside_a_call), SCENARIO(start, drops_privileges), SCENARIO(NULL, tools_interface),
     SCENARIO(start, deep_plugin), SCENARIO(start_with_threads, bit_of_everything))
