/* Preloaded ahead of a tool, this sends the program's calls through the tool in one block of time and past it
 * in the next. The blocks are short and all ranks share them, so a machine's drift falls on both kinds alike.
 * Progress is the number of messages and collectives in a block. blocks.py reads what rank 0 prints.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "programs/probes.h"

#ifdef OPEN_MPI
#define OWN_FUNCTION "ompi_mpi_init"
#define RANK_VARIABLE "OMPI_COMM_WORLD_RANK"
#else
#define OWN_FUNCTION "MPIR_Err_create_code"
#define RANK_VARIABLE "PMI_RANK"
#endif

enum { MAX_PAIRS = 1 << 18, STEPS_FOR_DELAY = 25, BARE = 0, TOOL = 1 };

static int progress[MAX_PAIRS][2];
static int kind = TOOL, rank = -1;
static long first_pair, steps;
static double block_ns, delay_ns;

static double number_in(const char* variable) {
  const char* text = getenv(variable);
  return text ? strtod(text, NULL) : 0;
}

/* Which of a pair's blocks comes first is scrambled, so that nothing periodic falls on one kind. */
static void step(void) {
  const double now = now_ns();
  const long block = (long)(now / block_ns), pair = block / 2;
  kind = (int)((((unsigned long)pair * 0x9e3779b97f4a7c15UL * (unsigned long)(pair | 1) >> 63) ^ block) & 1);
  if (first_pair == 0) first_pair = pair;
  if (pair - first_pair < MAX_PAIRS) progress[pair - first_pair][kind]++;
  /* A delay at every step would be too short to time accurately, so it comes at every few steps, on all
   * ranks alike. */
  if (++steps % STEPS_FOR_DELAY == 0 && kind == TOOL && delay_ns > 0) {
    while (now_ns() - now < delay_ns) {
    }
  }
}

/* The tool may export the PMPI_ name too, so the bare one is taken from the library's own handle. The library
 * is known by a function that only it has: its variables may have been copied into the program. */
static void* bare(const char* name) {
  Dl_info library;
  dladdr(dlsym(RTLD_DEFAULT, OWN_FUNCTION), &library);
  return dlsym(dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
}

/* The compiler makes the last call a jump, so the tool sees the program's own return address. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FORWARD(is_progress, name, parameters, arguments)         \
  int name parameters {                                           \
    static __typeof__(name)* targets[2];                          \
    if (!targets[TOOL]) {                                         \
      targets[BARE] = (__typeof__(name)*)bare("P" #name);         \
      targets[TOOL] = (__typeof__(name)*)dlsym(RTLD_NEXT, #name); \
    }                                                             \
    if (is_progress) step();                                      \
    return targets[kind] arguments;                               \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
FORWARD(1, MPI_Send, (const void* a, int b, MPI_Datatype c, int d, int e, MPI_Comm f), (a, b, c, d, e, f))
FORWARD(1, MPI_Isend, (const void* a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Request* g),
        (a, b, c, d, e, f, g))
FORWARD(1, MPI_Sendrecv,
        (const void* a, int b, MPI_Datatype c, int d, int e, void* f, int g, MPI_Datatype h, int i, int j,
         MPI_Comm k, MPI_Status* l),
        (a, b, c, d, e, f, g, h, i, j, k, l))
FORWARD(1, MPI_Allreduce, (const void* a, void* b, int c, MPI_Datatype d, MPI_Op e, MPI_Comm f),
        (a, b, c, d, e, f))
FORWARD(0, MPI_Recv, (void* a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Status* g),
        (a, b, c, d, e, f, g))
FORWARD(0, MPI_Irecv, (void* a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Request* g),
        (a, b, c, d, e, f, g))
FORWARD(0, MPI_Get_count, (const MPI_Status* a, MPI_Datatype b, int* c), (a, b, c))
FORWARD(0, MPI_Wait, (MPI_Request * a, MPI_Status* b), (a, b))
FORWARD(0, MPI_Waitall, (int a, MPI_Request* b, MPI_Status* c), (a, b, c))
FORWARD(0, MPI_Waitany, (int a, MPI_Request* b, int* c, MPI_Status* d), (a, b, c, d))
FORWARD(0, MPI_Test, (MPI_Request * a, int* b, MPI_Status* c), (a, b, c))
FORWARD(0, MPI_Testany, (int a, MPI_Request* b, int* c, int* d, MPI_Status* e), (a, b, c, d, e))
FORWARD(0, MPI_Iprobe, (int a, int b, MPI_Comm c, int* d, MPI_Status* e), (a, b, c, d, e))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

__attribute__((constructor)) static void begin(void) {
  block_ns = number_in("BLOCK_NS");
  delay_ns = number_in("DELAY_NS");
  if (getenv(RANK_VARIABLE)) rank = (int)number_in(RANK_VARIABLE);
}

__attribute__((destructor)) static void end(void) {
  for (int pair = 0; rank == 0 && pair < MAX_PAIRS; pair++) {
    if (progress[pair][BARE] > 0 && progress[pair][TOOL] > 0)
      printf("pair %d %d\n", progress[pair][BARE], progress[pair][TOOL]);
  }
}
