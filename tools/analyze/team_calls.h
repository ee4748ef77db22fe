#pragma once

#include <stdint.h> /* NOLINT(modernize-deprecated-headers): C includes it too. */

/* All that taushim-analyze asks of MPI. team_calls.c is built once for each ABI, so that the program itself
 * needs no MPI library until it runs. An error of MPI ends the job. */
struct taushim_team_calls {
  void (*start)(int* number, int* size);
  void (*end)(void); /* NOLINT(modernize-redundant-void-arg) */
  void (*abort)(int status);
  /* These have an element for each process. */
  void (*exchange_sizes)(const uint64_t* to_each, uint64_t* from_each);
  void (*exchange)(char* const* to_each, const uint64_t* sizes_to, char* const* from_each,
                   const uint64_t* sizes_from);
  /* From process 0. */
  void (*broadcast)(void* bytes, uint64_t size);
  uint64_t (*least)(uint64_t value);
  void (*send)(int process, const char* bytes, int size);
  /* From any process. Returns the size. */
  int (*receive)(char* bytes, int room);
};
