/* Binds each of MPI's entries on its first call, which is when the back end is loaded.
 *
 * There is no lock: a thread may call MPI from a constructor, holding the loader's. Threads that race here do
 * the same work and store the same values. */
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include "api/table.h"
#include "shim/backend.h"
#include "shim/entries.h"
#include "shim/identify.h"
#include "shim/load_hook.h"
#include "shim/lookup.h"
#include "shim/notice.h"
#include "shim/redirect.h"
#include "shim/unseen.h"

__attribute__((visibility("default"),
               tls_model("initial-exec"))) __thread struct taushim_thread_state taushim_thread;

void* taushim_bind(unsigned entry);

static void* _Atomic mpi_library;
static taushim_bind_function* _Atomic backend;
static atomic_bool is_unmeasured;
static atomic_bool has_seen_a_start;

static void* mpi_function(const char* name) { return function_in(mpi_library, name); }

static void* mpi_variable(const char* name) {
  void* copy_in_program = dlsym(RTLD_DEFAULT, name);
  return copy_in_program != NULL ? copy_in_program : dlsym(mpi_library, name);
}

static void* libc_function(unsigned index) { return definition_of_entry(TAUSHIM_ENTRIES + index); }
static void set_stand_in(unsigned index, void* stand_in) {
  taushim_slots[TAUSHIM_ENTRIES + index] = stand_in;
}

static const struct taushim_host host = {mpi_function,  mpi_variable, entry_name,       entry_call,
                                         libc_function, set_stand_in, set_load_listener};

/* Returns why it failed, or null. */
static const char* load_backend(const void* mpi_definition) {
  if (was_redirection_refused()) return "the system does not let taushim change the loader's tables";
  mpi_library = library_holding(mpi_definition);
  const char* failure = NULL;
  const char* abi = back_end_for(mpi_library, path_holding(mpi_definition), &failure);
  if (abi == NULL) return failure;

  /* The back end needs the core, and has no search path by which to find it. */
  if (load_part("core", "taushim_core_api", &failure) == NULL) return failure;
  __typeof__(taushim_open_backend)* open_backend = load_part(abi, "taushim_open_backend", &failure);
  if (open_backend == NULL) return failure;
  taushim_bind_function* bind = open_backend(&host);
  if (bind == NULL) return "it lacks a function that taushim needs";
  /* The core declines if the settings exclude this program. Its calls then go straight to the library. */
  if (taushim_open_api() == NULL) {
    is_unmeasured = true;
  } else {
    backend = bind;
  }
  return NULL;
}

static void find_backend(void) {
  /* Check again, since a script may set TAUSHIM_DISABLE after it has loaded MPI. */
  if (is_disabled()) {
    is_unmeasured = true;
    return;
  }
  const void* mpi_definition = definition_of_entry(TAUSHIM_CALLS + TAUSHIM_CALL_INIT);
  const char* failure = load_backend(mpi_definition);
  if (failure != NULL && !atomic_exchange(&is_unmeasured, true)) {
    say_once_per_job("running unmeasured with %s: %s", path_holding(mpi_definition), failure);
  }
}

__attribute__((destructor)) static void say_if_never_started(void) {
  if (!has_seen_a_start && !is_unmeasured && !is_disabled()) say_if_mpi_went_unseen();
}

/* Pins the library, so that it survives a plugin's unloading and reloading. False if it is already pinned. */
static bool keep_library_loaded(unsigned entry) {
  static const void* _Atomic kept[16];
  size_t place = 0;
  for (; place + 1 < sizeof kept / sizeof *kept && kept[place] != NULL; ++place) {
    if (kept[place] == library_of_entry(entry)) return false;
  }
  library_holding(definition_of_entry(entry));
  kept[place] = library_of_entry(entry);
  return true;
}

void* taushim_bind(unsigned entry) {
  const int saved_errno = errno;
  void* target = definition_of_entry(entry);
  const bool is_first_of_library = keep_library_loaded(entry);
  const bool is_first_call = backend == NULL && !is_unmeasured;
  if (is_first_call) find_backend();
  /* Clear the error of our own failed lookups. Other calls make none, and keep the application's error. */
  if (is_first_of_library || is_first_call) dlerror();
  if (TAUSHIM_STARTS_OR_ENDS_MPI(entry_call(entry))) has_seen_a_start = true;
  taushim_bind_function* bind = backend;
  if (bind != NULL) target = bind(entry, target, is_shadowed(entry_call(entry)));
  taushim_slots[entry] = target;
  taushim_thread.entry = entry;
  errno = saved_errno;
  return target;
}
