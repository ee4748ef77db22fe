/* Redirects the callers of a rank's MPI library to the shim's entries.
 *
 * The shim exports none of MPI's names, so the loader binds every reference as it would without us. We change
 * the address in the definition's symbol to the entry's, and patch the words in which the loader has already
 * stored the old address. Files that are loaded later, lazy binding, dlsym and RTLD_DEEPBIND then need
 * nothing more. */
#pragma once

#include <stdbool.h>

/* The real definition behind an entry, or null if the entry is not in use. */
void* definition_of_entry(unsigned entry);

/* Identifies the loaded file that holds the entry's definition. */
const void* library_of_entry(unsigned entry);

/* If `address` is an entry's stub, returns the real definition behind it; otherwise `address`. */
void* past_entry(void* address);

/* Whether another tool wraps this call in a place where we cannot intercept it. */
bool is_shadowed(unsigned call);

/* Whether the system refused a write that redirecting some callers needed. */
bool was_redirection_refused(void);

/* Redirects in the files loaded since the last call. The loader must have bound them. */
void redirect_new_modules(void);
