/* This runs inside exit, perhaps from a signal handler, so it avoids dlsym, which locks and allocates. */
#include "shim/unseen.h"

#include <errno.h>
#include <stddef.h>

#include "shim/modules.h"
#include "shim/notice.h"
#include "shim/redirect.h"

void say_if_mpi_went_unseen(void) {
  if (!is_first_rank() && !is_verbose()) return;
  bool has_mpi = false;
  for (const struct link_map* map = first_module(); map != NULL; map = map->l_next) {
    if (!starts_with(file_name(map->l_name), "libmpi")) continue;
    const struct module library = module_of(map);
    int (*const initialized)(int*) = (int (*)(int*))past_entry(definition_in(&library, "PMPI_Initialized"));
    int was_started = 0;
    if (initialized == NULL || initialized(&was_started) != 0) continue;
    has_mpi = true;
    if (was_started == 0) continue;
    return say_once_per_job("no MPI calls were seen in %s, though it used %s: %s",
                            program_invocation_short_name, file_name(map->l_name),
                            was_redirection_refused()
                                ? "the system does not let taushim change the loader's tables"
                                : "only the first MPI library that a process loads is measured");
  }
  if (has_mpi && is_verbose()) say_once_per_job("no MPI calls seen in %s", program_invocation_short_name);
}
