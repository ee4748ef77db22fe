/* What the shim asks of the loader once a rank has made its first call. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

/* Before glibc 2.34 these are in libdl, which the program may lack. */
#pragma weak dladdr
#pragma weak dlerror
#pragma weak dlinfo
#pragma weak dlopen
#pragma weak dlsym

/* If this returns false, none of the functions below may be called. */
bool can_load_parts(void);

/* A handle on the loaded file that holds `address`, or null. */
void* library_holding(const void* address);

/* The path of the loaded file that holds `address`, as the loader has it. */
const char* path_holding(const void* address);

/* The function that `dlsym` would find in `library` without the shim, or null. */
void* function_in(void* library, const char* name);

/* Loads the core or a back end from beside the shim and returns `function`, or null with `*failure` set. */
void* load_part(const char* part, const char* function, const char** failure);
