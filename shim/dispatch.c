/* Binds each entry on its first call. Until then the shim does nothing, so launchers and shells never notice
 * it.
 *
 * There is no lock: a thread may call MPI from a constructor, holding the loader's. Threads that race here do
 * the same work and store the same values. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/table.h"
#include "shim/backend.h"
#include "shim/identify.h"
#include "shim/lookup.h"
#include "shim/notice.h"
#include "shim/unseen.h"

__attribute__((visibility("default"))) __thread struct taushim_thread_state taushim_thread;

/* From entries.S. */
extern void* _Atomic taushim_slots[TAUSHIM_ENTRIES];
extern const struct {
  uint32_t name;
  uint32_t call;
} taushim_entries[TAUSHIM_ENTRIES];
extern const char taushim_names[];

void* taushim_bind(unsigned entry);

static void* _Atomic mpi_library;
static taushim_bind_function* _Atomic backend;
static atomic_bool is_unmeasured;

static const char* entry_name(unsigned entry) { return taushim_names + taushim_entries[entry].name; }
static unsigned entry_call(unsigned entry) { return taushim_entries[entry].call; }
static void* mpi_function(const char* name) { return dlsym(mpi_library, name); }

static void* mpi_variable(const char* name) {
  void* copy_in_program = dlsym(RTLD_DEFAULT, name);
  return copy_in_program != NULL ? copy_in_program : mpi_function(name);
}

static const struct taushim_host host = {mpi_function, mpi_variable, entry_name, entry_call};

/* Returns why it failed, or null. */
static const char* load_backend(const void* mpi_definition) {
  mpi_library = library_holding(mpi_definition);
  const char* failure = NULL;
  const char* abi = back_end_for(mpi_library, path_holding(mpi_definition), &failure);
  if (abi == NULL) return failure;

  __typeof__(taushim_open_backend)* open_backend = load_part(abi, "taushim_open_backend", &failure);
  if (open_backend == NULL) return failure;
  taushim_bind_function* bind = open_backend(&host);
  if (bind == NULL) return "it lacks a function that taushim needs";
  /* The core declines a program that the settings leave alone. Its calls then go straight to the library. */
  if (taushim_open_api() == NULL) {
    is_unmeasured = true;
  } else {
    backend = bind;
  }
  return NULL;
}

static void find_backend(const void* next) {
  if (is_disabled()) {
    is_unmeasured = true;
    return;
  }
  const void* mpi_definition = next_definition("PMPI_Init");
  if (mpi_definition == NULL) mpi_definition = next;
  const char* failure = load_backend(mpi_definition);
  if (failure != NULL && !atomic_exchange(&is_unmeasured, true)) {
    say_once_per_job("running unmeasured with %s: %s", path_holding(mpi_definition), failure);
  }
}

__attribute__((destructor)) static void say_if_never_called(void) {
  if (backend == NULL && !is_unmeasured && !is_disabled()) say_if_mpi_went_unseen();
}

/* Stand-ins for what no loaded library defines. A program finds such a name only by probing for it. */
static int fail_as_unsupported(void) {
  enum { error_other_in_open_mpi = 16 }; /* An error under every ABI. */
  return error_other_in_open_mpi;
}

static int answer_no(int* flag) {
  *flag = 0;
  return 0;
}

static void* stand_in_for(const char* name) {
  const bool asks_about_state = strcmp(name, "MPI_Initialized") == 0 || strcmp(name, "MPI_Finalized") == 0;
  return asks_about_state ? (void*)answer_no : (void*)fail_as_unsupported;
}

void* taushim_bind(unsigned entry) {
  const int saved_errno = errno;
  void* target = next_definition(entry_name(entry));
  if (target == NULL) {
    /* The slot stays unbound, since the library may yet be loaded. */
    target = stand_in_for(entry_name(entry));
  } else {
    if (backend == NULL && !is_unmeasured) find_backend(target);
    taushim_bind_function* bind = backend;
    if (bind != NULL) target = bind(entry, target, is_shadowed(entry_name(entry_call(entry))));
    taushim_slots[entry] = target;
  }
  dlerror(); /* The application must not find our failed lookups. */
  taushim_thread.entry = entry;
  errno = saved_errno;
  return target;
}
