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

/* A function of the core or a back end, which lie beside the shim. Null, with `*failure` set, if it cannot be
 * had. */
void* load_part(const char* part, const char* function, const char** failure);
