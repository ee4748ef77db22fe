/* A program built with gcc's AddressSanitizer refuses to start if a library is preloaded ahead of the
 * sanitizer's, for fear that it replaces malloc. The shim replaces nothing that the sanitizer watches. */
#include "shim/sanitizer.h"

#include <stddef.h>

#include "shim/modules.h"

/* The sanitizer calls this while it starts, before its versions of libc's string functions work. */
__attribute__((visibility("default"))) const char* __asan_default_options(void) {
  static char options[2048] = ALLOW_PRELOAD ":";
  /* One of the program's libraries may have defaults too. */
  const char* (*next)(void) = NULL;
  for (const struct link_map* map = this_module();
       next == NULL && map != NULL && (map = map->l_next) != NULL;) {
    const struct module library = module_of(map);
    next = (const char* (*)(void))definition_in(&library, "__asan_default_options");
  }
  const char* theirs = next != NULL ? next() : "";
  for (size_t at = sizeof ALLOW_PRELOAD; *theirs != '\0' && at + 1 < sizeof options; ++at)
    options[at] = *theirs++;
  return options;
}
