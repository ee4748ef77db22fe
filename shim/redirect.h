/* Leads the callers of a rank's MPI library to the shim's entries.
 *
 * The shim exports none of their names, so the loader finds the same definition for every reference that it
 * would find without us, or none. What changes is the address that the definition's symbol gives: it becomes
 * the entry's, and so do the words in which the loader has stored the old address. Files that are loaded
 * later, lazy binding, dlsym and RTLD_DEEPBIND then need nothing more. */
#pragma once

#include <stdbool.h>

/* The definition that an entry stands for, or null if no caller is led to the entry. */
void* definition_of_entry(unsigned entry);

/* The same for all entries whose definitions lie in one file. */
const void* library_of_entry(unsigned entry);

/* `address` itself, or if it is an entry's, the definition that the entry stands for. */
void* past_entry(void* address);

/* Whether another tool wraps this call where we cannot stand in front of it. */
bool is_shadowed(unsigned call);

/* Whether the system kept us from leading some callers to the entries. */
bool was_redirection_refused(void);

/* Looks at the files that have been loaded since the last time. The loader must have bound them. */
void redirect_new_modules(void);
