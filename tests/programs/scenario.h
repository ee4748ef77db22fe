/* A test program is a set of scenarios, of which its first argument picks one. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition)                                                      \
  do {                                                                        \
    if (!(condition)) {                                                       \
      fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
      _exit(99);                                                              \
    }                                                                         \
  } while (0)

#define WORLD MPI_COMM_WORLD

static int rank;
static int size;
static char** arguments;

/* Uses the PMPI names, so that only the scenarios' own calls are counted. */
static inline void learn_rank(void) {
  PMPI_Comm_rank(WORLD, &rank);
  PMPI_Comm_size(WORLD, &size);
}

static inline void start(void) {
  CHECK(MPI_Init(NULL, NULL) == MPI_SUCCESS);
  learn_rank();
}

static inline void start_with_threads(void) {
  int granted = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &granted);
  CHECK(granted == MPI_THREAD_MULTIPLE);
  learn_rank();
}

static inline void barriers(int count) {
  for (int i = 0; i < count; ++i) MPI_Barrier(WORLD); /* site: barriers */
}

struct scenario {
  const char* name;
  /* Null if `body` starts and ends MPI itself. */
  void (*begin)(void);
  void (*body)(void);
};

#define SCENARIO(begin, body) \
  { #body, begin, body }

#define MAIN(...)                                                       \
  int main(int argc, char** argv) {                                     \
    const struct scenario all[] = {__VA_ARGS__};                        \
    arguments = argv;                                                   \
    for (size_t i = 0; argc > 1 && i < sizeof all / sizeof *all; ++i) { \
      if (strcmp(all[i].name, argv[1]) != 0) continue;                  \
      if (all[i].begin != NULL) all[i].begin();                         \
      all[i].body();                                                    \
      return all[i].begin != NULL ? MPI_Finalize() : 0;                 \
    }                                                                   \
    return 98;                                                          \
  }
