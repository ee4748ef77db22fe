#include "shim/lookup.h"

#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/modules.h"
#include "shim/redirect.h"

bool can_load_parts(void) { return dlopen != NULL && first_module() != NULL; }

const char* path_holding(const void* address) {
  Dl_info place;
  return dladdr(address, &place) != 0 ? place.dli_fname : "";
}

void* library_holding(const void* address) { return dlopen(path_holding(address), RTLD_LAZY | RTLD_NOLOAD); }

void* function_in(void* library, const char* name) { return past_entry(dlsym(library, name)); }

/* The loader's own name for the shim may be relative to a working directory that has changed since. */
static bool find_folder_of_shim(char folder[PATH_MAX]) {
  void* shim = library_holding((const void*)load_part);
  char path[PATH_MAX + NAME_MAX];
  if (shim == NULL || dlinfo(shim, RTLD_DI_ORIGIN, path) != 0) return false;
  const size_t length = strlen(path);
  snprintf(path + length, sizeof path - length, "/%s", file_name(path_holding((const void*)load_part)));
  if (realpath(path, folder) == NULL) return false;
  *strrchr(folder, '/') = '\0';
  return true;
}

void* load_part(const char* part, const char* function, const char** failure) {
  char* folder = malloc(PATH_MAX);
  char* path = NULL;
  const int length = folder != NULL && find_folder_of_shim(folder)
                         ? asprintf(&path, "%s/taushim/libtaushim-%s.so", folder, part)
                         : -1;
  free(folder);
  if (length < 0) {
    *failure = "the shim cannot find its own folder";
    return NULL;
  }
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  free(path);
  void* definition = library == NULL ? NULL : dlsym(library, function);
  if (definition == NULL) *failure = dlerror();
  if (definition == NULL && *failure == NULL) *failure = "out of memory";
  return definition;
}
