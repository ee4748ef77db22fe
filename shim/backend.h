/* What the shim and a back end know of each other. */
#pragma once

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): this is also C.
#include <stdint.h>   // NOLINT(modernize-deprecated-headers)

#include "entry_counts.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The shim owns this because only a library loaded at start-up can have initial-exec thread-local storage.
 * The libraries that it opens have none of their own: the loader would allocate that on first use, and end
 * the process if it could not. */
struct taushim_thread_state {
  /* The PMPI or Fortran entry that was just called. First, since entries.S stores it. */
  uint32_t entry;
  /* The remaining members belong to the core and the back end. */
  uint32_t expected_call;
  void* recorder;
  const void* expected_caller;
  bool expected_call_arrived;
  bool through_pmpi;
  uint8_t starts_and_ends;
  uint32_t slow_paths;
  /* The C++ runtime's record of the exceptions in flight. */
  void* exceptions[2];  // NOLINT(modernize-avoid-c-arrays)
};

extern __thread struct taushim_thread_state taushim_thread __attribute__((tls_model("initial-exec")));

struct taushim_host {
  /* A function of the application's MPI library itself, or null. */
  void* (*mpi_function)(const char* name);
  /* A variable of the MPI library, or the program's copy of it if there is one. */
  void* (*mpi_variable)(const char* name);
  const char* (*entry_name)(unsigned entry);
  /* The index of the C function that an entry stands for, which is also the entry of its MPI_ name. */
  unsigned (*entry_call)(unsigned entry);
  /* For a function of libc_entries.h: get libc's definition, or null; and send its callers to our wrapper. */
  void* (*libc_function)(unsigned index);
  void (*set_stand_in)(unsigned index, void* stand_in);
  /* `listener` is then called under the loader's lock for each new file, before the file's constructors. */
  void (*set_load_listener)(void (*listener)(void));  // NOLINT(modernize-redundant-void-arg)
};

/* Returns where an entry should jump. `next` is the definition that the entry replaces. `is_shadowed` says
 * that another tool's wrapper takes the MPI_ name's calls. May be called more than once for an entry. */
// NOLINTNEXTLINE(modernize-use-using)
typedef void* taushim_bind_function(unsigned entry, void* next, bool is_shadowed);

/* Whether descriptor 2 is still the standard error that the process had when it loaded MPI. */
bool taushim_may_write_to_stderr(void);  // NOLINT(modernize-redundant-void-arg)

/* A back end's one export. Null if it cannot serve this library. */
taushim_bind_function* taushim_open_backend(const struct taushim_host* host);

#ifdef __cplusplus
}
#endif
