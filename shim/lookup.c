#include "shim/lookup.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_shim(const void* address) {
  Dl_info theirs;
  Dl_info ours;
  return dladdr(address, &theirs) != 0 && dladdr((const void*)is_in_shim, &ours) != 0 &&
         theirs.dli_fbase == ours.dli_fbase;
}

struct nth_library {
  size_t remaining;
  bool found;
  char* path;
};

static int take_nth_path(struct dl_phdr_info* library, size_t size, void* argument) {
  (void)size;
  struct nth_library* wanted = argument;
  if (wanted->remaining-- != 0) return 0;
  wanted->found = true;
  wanted->path = strdup(library->dlpi_name);
  return 1;
}

/* One library for each pass over the list, because dlopen must not be called from inside one. */
static void* search_local_scopes(const char* name) {
  for (size_t index = 1;; ++index) {
    struct nth_library library = {index, false, NULL};
    dl_iterate_phdr(take_nth_path, &library);
    if (!library.found) return NULL;
    void* handle = library.path == NULL ? NULL : dlopen(library.path, RTLD_LAZY | RTLD_NOLOAD);
    free(library.path);
    if (handle == NULL) continue;
    void* definition = dlsym(handle, name);
    const bool is_theirs = definition != NULL && !is_in_shim(definition);
    /* Never closed, so that the definition outlives a plugin that is unloaded and loaded again. */
    if (is_theirs) library_holding(definition);
    dlclose(handle);
    if (is_theirs) return definition;
  }
}

void* next_definition(const char* name) {
  void* definition = dlsym(RTLD_NEXT, name);
  return definition != NULL ? definition : search_local_scopes(name);
}

bool is_shadowed(const char* name) {
  const void* first = dlsym(RTLD_DEFAULT, name);
  return first != NULL && !is_in_shim(first);
}

const char* path_holding(const void* address) {
  Dl_info place;
  return dladdr(address, &place) != 0 ? place.dli_fname : "";
}

void* library_holding(const void* address) { return dlopen(path_holding(address), RTLD_LAZY | RTLD_NOLOAD); }

/* The loader's own name for it may be relative to a working directory that has changed since. */
static char* real_path_of_shim(void) {
  const char* name = strrchr(path_holding((const void*)is_in_shim), '/');
  void* shim = library_holding((const void*)is_in_shim);
  char path[PATH_MAX + NAME_MAX];
  if (name == NULL || shim == NULL || dlinfo(shim, RTLD_DI_ORIGIN, path) != 0) return NULL;
  const size_t length = strlen(path);
  snprintf(path + length, sizeof path - length, "%s", name);
  return realpath(path, NULL);
}

void* load_part(const char* part, const char* function, const char** failure) {
  char* shim = real_path_of_shim();
  char* path = NULL;
  const int length = shim == NULL ? -1 : asprintf(&path, "%s/taushim/libtaushim-%s.so", dirname(shim), part);
  free(shim);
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
