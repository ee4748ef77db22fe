/* A library that defines every name of the shim, and with -DPROGRAM a program that calls each through the
 * shim. ENTRIES names the shim's generated list. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

/* More than any processor passes in registers. */
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j
typedef long function(PARAMETERS);

#if !defined(ENTRIES)
#define ENTRIES "/dev/null"
#endif

#ifndef PROGRAM
const void* last_caller;

long answer(long entry, const void* caller, const long* values) {
  last_caller = caller;
  for (int at = 0; at < 10; ++at) {
    if (values[at] != -1L - at) return -1;
  }
  return entry;
}

#define C_ENTRY(name, entry, call)                                                             \
  long name(PARAMETERS) {                                                                      \
    return answer(entry, __builtin_return_address(0), (long[]){a, b, c, d, e, f, g, h, i, j}); \
  }
#define NOTED_ENTRY C_ENTRY
#include ENTRIES

#else
extern const void* last_caller;

#define C_ENTRY(name, entry, call) function name;
#define NOTED_ENTRY C_ENTRY
#include ENTRIES
#undef C_ENTRY
#undef NOTED_ENTRY

static const struct {
  function* call;
  int is_noted;
} entries[] = {
#define C_ENTRY(name, entry, call) {name, 0},
#define NOTED_ENTRY(name, entry, call) {name, 1},
#include ENTRIES
};

/* The first pass binds each entry, and the second finds it bound. */
static void* call_all(void* is_bound) {
  uint32_t* noted = dlsym(RTLD_DEFAULT, "taushim_thread");
  long right = 0;
  for (long entry = 0; entry < (long)(sizeof entries / sizeof *entries); ++entry) {
    *noted = UINT32_MAX;
    const long result = entries[entry].call(-1, -2, -3, -4, -5, -6, -7, -8, -9, -10);
    const uint32_t expected = entries[entry].is_noted || is_bound == NULL ? (uint32_t)entry : UINT32_MAX;
    right += result == entry && *noted == expected && (uintptr_t)last_caller - (uintptr_t)call_all < 1024;
  }
  printf("%ld\n", right);
  return NULL;
}

int main(void) {
  call_all(NULL);
  pthread_t other = 0;
  return pthread_create(&other, NULL, call_all, &other) || pthread_join(other, NULL);
}
#endif
