/* Preloaded into a rank, it causes a fault just after MPI_Init. With AILMENT=broken every use of the run's
 * folder fails from then on. With AILMENT=late the rank sleeps for 12 s. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool is_broken;

/* The shim takes this for the MPI library's own function, and calls it. */
int PMPI_Init(int* argc, char*** argv) {
  const int result = ((int (*)(int*, char***))dlsym(RTLD_NEXT, "PMPI_Init"))(argc, argv);
  const char* ailment = getenv("AILMENT");
  is_broken = ailment != NULL && strcmp(ailment, "broken") == 0;
  if (ailment != NULL && strcmp(ailment, "late") == 0) nanosleep(&(struct timespec){12, 0}, NULL);
  return result;
}
int MPI_Init(int* argc, char*** argv) __attribute__((alias("PMPI_Init")));

#define AILING(name, failure)                                                          \
  long ailing_##name(const char* path, long b, long c) __asm__(#name);                 \
  long ailing_##name(const char* path, long b, long c) {                               \
    if (is_broken && strstr(path, "/taushim-") != NULL) return errno = EIO, (failure); \
    return ((long (*)(const char*, long, long))dlsym(RTLD_NEXT, #name))(path, b, c);   \
  }

AILING(open, -1)
AILING(opendir, 0)
AILING(rmdir, -1)
AILING(unlink, -1)
