#include "shim/notice.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char* launcher_rank(void) {
  static const char* const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
                                          "FLUX_TASK_RANK",       "PALS_RANKID", "SLURM_PROCID"};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; ++i) {
    const char* rank = getenv(variables[i]);
    if (rank != NULL) return rank;
  }
  return NULL;
}

bool is_first_rank(void) {
  const char* rank = launcher_rank();
  return rank != NULL && strcmp(rank, "0") == 0;
}

static bool is_on(const char* variable) {
  const char* setting = getenv(variable);
  char word[8];
  if (setting == NULL || sscanf(setting, "%7s", word) != 1) return false;
  return strcmp(word, "1") == 0 || strcasecmp(word, "on") == 0 || strcasecmp(word, "yes") == 0 ||
         strcasecmp(word, "true") == 0;
}

bool is_verbose(void) { return is_on("TAU_VERBOSE"); }

bool is_disabled(void) { return is_on("TAUSHIM_DISABLE"); }

void say_once_per_job(const char* format, ...) {
  if (launcher_rank() != NULL && !is_first_rank()) return;
  /* Writing to a pipe that nobody reads would raise SIGPIPE. */
  struct pollfd error_stream = {STDERR_FILENO, POLLOUT, 0};
  if (poll(&error_stream, 1, 0) < 0 || (error_stream.revents & (POLLERR | POLLHUP | POLLNVAL)) != 0) return;

  /* Not dprintf, which allocates. */
  char line[1024] = "taushim: ";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + strlen(line), sizeof line - strlen(line), format, arguments);
  va_end(arguments);
  const size_t length = strlen(line);
  line[length] = '\n';
  if (write(STDERR_FILENO, line, length + 1) < 0) return;
}
