/* What the shim tells the core of the application's calls to libc. */
#pragma once

#include <stdbool.h> /* NOLINT(modernize-deprecated-headers) */
#include <stdint.h>  /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

enum taushim_file_operation {
  taushim_opening,
  taushim_reading,
  taushim_writing,
  taushim_syncing,
  taushim_closing
};

struct taushim_file_call {
  enum taushim_file_operation operation;
  /* After an open, its result. */
  int descriptor;
  /* Only for an open. */
  const char* path;
  const void* caller;
  /* The core's. */
  uint64_t start;
  uint32_t file;
};

/* None of these changes errno. */
struct taushim_libc_hooks {
  /* Returns whether `end_file_call` is wanted. */
  bool (*begin_file_call)(struct taushim_file_call* call);
  void (*end_file_call)(const struct taushim_file_call* call, uint64_t bytes_read, uint64_t bytes_written);
  void (*before_unload)(void); /* NOLINT(modernize-redundant-void-arg) */
  void (*after_unload)(void);  /* NOLINT(modernize-redundant-void-arg) */
};

/* Null in all but MPI ranks. */
extern const struct taushim_libc_hooks* taushim_hooks;

#ifdef __cplusplus
}
#endif
