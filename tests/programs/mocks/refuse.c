/* Preloaded into a rank, it refuses what taushim asks for: memory, descriptors, files, threads and processes.
 *
 * A place is a request with the calls that led to it. Without REFUSE, each place is listed once in the file
 * `places`. With REFUSE=<place>, that one fails, and the file `refused` is made. With REFUSE_FOR_GOOD=1, so
 * does every later call of the same function, as when a limit has been reached. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

/* Declared here, since the headers' declarations of what we replace would get in the way. */
char* getenv(const char* name);
unsigned long strtoul(const char* text, char** end, int base);
long syscall(long number, ...);
void* __libc_malloc(size_t size); /* NOLINT(bugprone-reserved-identifier) */

enum { DEPTH = 4, SLOTS = 1 << 16 };

static bool is_ready;
static uint64_t chosen;
static bool is_for_good;
static const char* _Atomic exhausted;
static _Atomic uint64_t seen[SLOTS];
static __thread bool is_busy __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void begin(void) {
  void* frame = NULL;
  backtrace(&frame, 1); /* It loads a library the first time. */
  chosen = getenv("REFUSE") != NULL ? strtoul(getenv("REFUSE"), NULL, 16) : 0;
  is_for_good = getenv("REFUSE_FOR_GOOD") != NULL;
  is_ready = true;
}

/* The offset of code in one of taushim's libraries, or zero. */
static uint64_t offset_in_taushim(void* code) {
  struct dl_find_object found;
  if (_dl_find_object(code, &found) != 0) return 0;
  const char* const* link_map = (const char* const*)found.dlfo_link_map; /* Its second word is the name. */
  return strstr(link_map[1], "libtaushim") != NULL ? (uint64_t)((char*)code - (char*)found.dlfo_map_start)
                                                   : 0;
}

static void append_line(const char* path, uint64_t place, const char* function) {
  char line[100];
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND, 0666);
  syscall(SYS_write, file, line, snprintf(line, sizeof line, "%lx %s\n", (unsigned long)place, function));
  syscall(SYS_close, file);
}

static bool refuses(const char* function, void* caller) {
  if (!is_ready || is_busy || offset_in_taushim(caller) == 0) return false;
  if (exhausted == function) return true;
  is_busy = true;
  void* frames[DEPTH + 3];
  const int count = backtrace(frames, DEPTH + 3);
  uint64_t place = 0;
  for (int i = 0; i < count; ++i)
    place = (place ^ place >> 29) * 0xBF58476D1CE4E5B9ULL + offset_in_taushim(frames[i]);
  size_t slot = place % SLOTS;
  while (seen[slot] != 0 && seen[slot] != place) slot = (slot + 1) % SLOTS;
  const bool is_new = atomic_exchange(&seen[slot], place) != place;
  const bool is_refused = is_new && place == chosen;
  if (is_new && (chosen == 0 || is_refused)) append_line(is_refused ? "refused" : "places", place, function);
  if (is_refused && is_for_good) exhausted = function;
  is_busy = false;
  return is_refused;
}

/* No function here has more than six arguments, and each is a word. Those that return an errno say so by
 * giving it as their `failure`. */
#define REFUSABLE(name, failure, error)                                                             \
  long refusable_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);             \
  long refusable_##name(long a, long b, long c, long d, long e, long f) {                           \
    static long (*real)(long, long, long, long, long, long);                                        \
    if (refuses(#name, __builtin_return_address(0))) return errno = (error), (failure);             \
    if (real == NULL) real = (long (*)(long, long, long, long, long, long))dlsym(RTLD_NEXT, #name); \
    return real(a, b, c, d, e, f);                                                                  \
  }

REFUSABLE(open, -1, EMFILE)
REFUSABLE(openat, -1, EMFILE)
REFUSABLE(opendir, 0, EMFILE)
REFUSABLE(socket, -1, EMFILE)
REFUSABLE(socketpair, -1, EMFILE)
REFUSABLE(pipe2, -1, EMFILE)
REFUSABLE(memfd_create, -1, EMFILE)
REFUSABLE(read, -1, EIO)
REFUSABLE(write, -1, ENOSPC)
REFUSABLE(mkdir, -1, ENOSPC)
REFUSABLE(rename, -1, EIO)
REFUSABLE(rmdir, -1, EIO)
REFUSABLE(unlink, -1, EIO)
REFUSABLE(posix_fallocate, ENOSPC, ENOSPC)
REFUSABLE(mmap, -1, ENOMEM)
REFUSABLE(mprotect, -1, ENOMEM)
REFUSABLE(realpath, 0, ENOMEM)
REFUSABLE(dlopen, 0, ENOMEM)
REFUSABLE(pthread_create, EAGAIN, EAGAIN)
REFUSABLE(pthread_key_create, EAGAIN, EAGAIN)
REFUSABLE(timer_create, -1, EAGAIN)
REFUSABLE(posix_spawn, EAGAIN, EAGAIN)

void* malloc(size_t size) {
  return refuses("malloc", __builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

/* taushim::heap::allocate, which is in a library that only the caller can see. */
#define ALLOCATE "_ZN7taushim4heap8allocateEmm"
void* allocate(size_t size, size_t alignment) __asm__(ALLOCATE);
void* allocate(size_t size, size_t alignment) {
  static void* (*real)(size_t, size_t);
  if (refuses("new", __builtin_return_address(0))) return NULL;
  Dl_info caller;
  if (real == NULL && dladdr(__builtin_return_address(0), &caller) != 0)
    real = (void* (*)(size_t, size_t))dlsym(dlopen(caller.dli_fname, RTLD_NOW | RTLD_NOLOAD), ALLOCATE);
  return real != NULL ? real(size, alignment) : NULL;
}
