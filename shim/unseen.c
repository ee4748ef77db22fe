/* This runs inside exit, perhaps from a signal handler. So it reads the loader's tables by itself, where
 * dlsym would take a lock and allocate. */
#include "shim/unseen.h"

#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <string.h>

#include "shim/notice.h"

/* glibc relocates the addresses in the dynamic section in place. */
static const void* table_of(const struct link_map* library, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return (const void*)entry->d_un.d_ptr; /* NOLINT(performance-no-int-to-ptr) */
  }
  return NULL;
}

/* Zero if the library does not define `name`, or has no GNU hash table. */
static uintptr_t definition_in(const struct link_map* library, const char* name) {
  const uint32_t* header = table_of(library, DT_GNU_HASH);
  const ElfW(Sym)* symbols = table_of(library, DT_SYMTAB);
  const char* names = table_of(library, DT_STRTAB);
  if (header == NULL || header[0] == 0) return 0;
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + (unsigned char)*letter;
  /* The header is the number of buckets, the first hashed symbol, and the size and shift of a filter. */
  const uint32_t* buckets = header + 4 + header[2] * (sizeof(ElfW(Addr)) / sizeof *header);
  const uint32_t* chain = buckets + header[0];
  for (uint32_t index = buckets[hash % header[0]]; index != 0; ++index) {
    if (symbols[index].st_shndx != SHN_UNDEF && strcmp(names + symbols[index].st_name, name) == 0)
      return library->l_addr + symbols[index].st_value;
    if ((chain[index - header[1]] & 1) != 0) break;
  }
  return 0;
}

void say_if_mpi_went_unseen(void) {
  if (!is_first_rank() && !is_verbose()) return;
  for (const struct link_map* library = _r_debug.r_map; library != NULL; library = library->l_next) {
    if (strncmp(basename(library->l_name), "libmpi", strlen("libmpi")) != 0) continue;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    int (*const initialized)(int*) = (int (*)(int*))definition_in(library, "PMPI_Initialized");
    int was_started = 0;
    if (initialized == NULL || initialized(&was_started) != 0) continue;
    if (was_started != 0) {
      say_once_per_job(
          "no MPI calls were seen in %s, though it used MPI: it may open a plugin with RTLD_DEEPBIND, or "
          "take "
          "MPI's functions from the library's handle",
          program_invocation_short_name);
    } else if (is_verbose()) {
      say_once_per_job("no MPI calls seen in %s", program_invocation_short_name);
    }
    return;
  }
}
