#include "shim/notice.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* launcher_rank(void) {
  static const char* const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; ++i) {
    const char* rank = getenv(variables[i]);
    if (rank != NULL) return rank;
  }
  return NULL;
}

void say_once_per_job(const char* format, ...) {
  const char* rank = launcher_rank();
  if (rank != NULL && strcmp(rank, "0") != 0) return;
  /* Writing to a pipe that nobody reads would raise SIGPIPE. */
  struct pollfd error_stream = {STDERR_FILENO, POLLOUT, 0};
  if (poll(&error_stream, 1, 0) < 0 || (error_stream.revents & (POLLERR | POLLHUP | POLLNVAL)) != 0) return;

  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  dprintf(STDERR_FILENO, "taushim: %s\n", message);
}
