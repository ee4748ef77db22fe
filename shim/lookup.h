/* Finding the definitions that the shim stands in front of. */
#pragma once

#include <stdbool.h>

/* What a caller of `name` would have reached without the shim, even in a library opened in a local scope. */
void* next_definition(const char* name);

/* Whether another definition of `name` comes before the shim's. */
bool is_shadowed(const char* name);

/* A handle on the loaded file that holds `address`, or null. */
void* library_holding(const void* address);

/* The path of the loaded file that holds `address`, as the loader has it. */
const char* path_holding(const void* address);

/* Absolute and without links, for the caller to free; null if the file is gone. */
char* real_path_of_shim(void);
