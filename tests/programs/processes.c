/* Scenarios about a process's start, children and end, and about the state that taushim must leave
 * alone. */
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "naps.h"
#include "scenario.h"

static void hello(void) { barriers(1); }

static void no_mpi(void) { puts("no MPI here"); }

static void say_if_finalized(void) {
  int flag = 0;
  MPI_Finalized(&flag);
  printf("finalized %d\n", flag);
}

static int asks_in_destructor;

__attribute__((destructor)) static void ask_in_destructor(void) {
  if (asks_in_destructor) say_if_finalized();
}

static void state_queries(void) {
  int flag = 1;
  atexit(say_if_finalized);
  asks_in_destructor = 1;
  MPI_Initialized(&flag);
  CHECK(!flag);
  start();
  barriers(1);
  MPI_Finalize();
}

static void children(void) {
  char line[16] = "";
  barriers(1);
  CHECK(system("exit 3") == 3 << 8);     /* NOLINT(cert-env33-c): the point of the test. */
  FILE* pipe = popen("echo child", "r"); /* NOLINT(cert-env33-c) */
  CHECK(fgets(line, sizeof line, pipe) != NULL && strcmp(line, "child\n") == 0 && pclose(pipe) == 0);
  const pid_t child = fork();
  if (child == 0) {
    for (int i = 0; i < 10; ++i) MPI_Comm_rank(WORLD, &rank);
    _exit(0);
  }
  int status = 1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  barriers(1);
}

static void change_folder(void) {
  CHECK(chdir("/") == 0);
  barriers(1);
}

static void change_folder_first(void) {
  mkdir("inner", 0777);
  CHECK(chdir("inner") == 0);
  start();
}

static void spawn(void) {
  MPI_Comm other;
  int value = 0;
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    MPI_Comm_spawn(arguments[0], arguments + 1, 1, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Send(&value, 1, MPI_INT, 0, 0, other);
  } else {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
  }
  MPI_Comm_disconnect(&other);
}

static int talk_while_finalizing(MPI_Comm comm, int keyval, void* value, void* state) {
  (void)comm, (void)keyval, (void)value, (void)state;
  int token = 0;
  if (rank == 0) MPI_Recv(&token, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  barriers(1);
  return MPI_SUCCESS;
}

/* Rank 1 cannot reach MPI_Finalize until rank 0's callback runs. */
static void finalize_callback(void) {
  int keyval = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, talk_while_finalizing, &keyval, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
  if (rank == 1) MPI_Ssend(&keyval, 1, MPI_INT, 0, 0, WORLD);
}

static jmp_buf escape;

static void leave_by_longjmp(MPI_Comm* comm, int* code, ...) { /* NOLINT(readability-non-const-parameter) */
  int kind = 0;
  (void)comm;
  MPI_Error_class(*code, &kind);
  longjmp(escape, 1);
}

static void errors(void) {
  int kind = 0;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Error_class(MPI_Send(&kind, 1, MPI_INT, size + 5, 0, WORLD), &kind);
  CHECK(kind == MPI_ERR_RANK);
  MPI_Error_class(MPI_Send(&kind, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), &kind);
  CHECK(kind == MPI_ERR_TYPE);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(leave_by_longjmp, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  if (setjmp(escape) == 0) MPI_Send(&kind, -1, MPI_INT, 0, 0, WORLD);
  barriers(2);
}

static void print_process_state(void) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  for (int number = 1; number < 32; ++number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    putchar(action.sa_handler == SIG_DFL ? '-' : 'h');
    putchar(sigismember(&mask, number) ? 'b' : '-');
  }
  printf(" %s %.1f traps %d\n", setlocale(LC_NUMERIC, NULL), 1.5, fegetexcept());
}

static void process_state(void) {
  setlocale(LC_ALL, "");
  start();
  feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
  for (int i = 0; i < 100000; ++i) {
    errno = EDOM;
    MPI_Send(&i, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    CHECK(errno == EDOM);
  }
  print_process_state();
  MPI_Finalize();
  print_process_state();
}

static void call_plugin(const char* name) {
  void* plugin = dlopen(arguments[2], RTLD_NOW | RTLD_LOCAL);
  CHECK(plugin != NULL);
  void (*function)(void) = (void (*)(void))dlsym(plugin, name);
  function();
}

static void throwing_plugin(void) {
  barriers(1);
  call_plugin("throw_and_catch");
}

static void exit_early(void) {
  barriers(5);
  exit(0);
}

static void abort_job(void) {
  barriers(5);
  if (rank == 1) MPI_Abort(WORLD, 7);
  MPI_Recv(&rank, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Lives on after MPI_Finalize, or fails there with the status that it is given. */
static void linger(void) {
  start();
  MPI_Finalize();
  if (arguments[2] != NULL) exit((int)strtol(arguments[2], NULL, 10));
  usleep(1100000);
}

static void flush_and_die(void) {
  barriers(4);
  MPI_Pcontrol(2);
  raise(SIGKILL);
}

MAIN(SCENARIO(start, hello), SCENARIO(NULL, no_mpi), SCENARIO(NULL, state_queries), SCENARIO(start, children),
     SCENARIO(start, change_folder), {"hello_elsewhere", change_folder_first, hello}, SCENARIO(start, spawn),
     SCENARIO(start, finalize_callback), SCENARIO(start, errors), SCENARIO(NULL, process_state),
     SCENARIO(start, throwing_plugin), SCENARIO(start, exit_early), SCENARIO(start, abort_job),
     SCENARIO(NULL, linger), SCENARIO(start, flush_and_die))
