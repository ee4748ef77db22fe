/* When preloaded, it redirects the files in /sys that name the kernel's clock source to the current
 * folder. */
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char* path, int flags, ...) { /* NOLINT(readability-inconsistent-declaration-parameter-name) */
  va_list rest;
  va_start(rest, flags);
  const int mode = va_arg(rest, int);
  va_end(rest);
  if (strstr(path, "/clocksource0/") != NULL) path = strrchr(path, '/') + 1;
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
