#include "shim/notice.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char* launcher_rank(void) {
  static const char* const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; ++i) {
    const char* rank = getenv(variables[i]);
    if (rank != NULL) return rank;
  }
  return NULL;
}

bool is_verbose(void) {
  const char* setting = getenv("TAU_VERBOSE");
  char word[8];
  if (setting == NULL || sscanf(setting, "%7s", word) != 1) return false;
  return strcmp(word, "1") == 0 || strcasecmp(word, "on") == 0 || strcasecmp(word, "yes") == 0 ||
         strcasecmp(word, "true") == 0;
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
