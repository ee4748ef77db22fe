/* The tables of entries.S. An entry has a function's name, a stub that its callers are redirected to, and a
 * slot that says where the stub jumps. MPI's entries come first, and then libc's. */
#pragma once

#include <stdint.h>

#include "entry_counts.h"
#include "shim/libc_entries.h"

enum { entry_count = TAUSHIM_ENTRIES + TAUSHIM_LIBC_ENTRIES };

#pragma GCC visibility push(hidden)
extern void* _Atomic taushim_slots[entry_count];
extern const struct {
  uint32_t name;
  uint32_t call;
  uint32_t stub;
} taushim_entries[entry_count];
extern const char taushim_names[];
extern char taushim_stubs[];
#pragma GCC visibility pop

static inline const char* entry_name(unsigned entry) { return taushim_names + taushim_entries[entry].name; }
static inline unsigned entry_call(unsigned entry) { return taushim_entries[entry].call; }
static inline void* entry_stub(unsigned entry) { return taushim_stubs + taushim_entries[entry].stub; }
