#include "shim/notice.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/backend.h"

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
  if (setting == NULL) return false;
  static const char blanks[] = " \t\r\n";
  setting += strspn(setting, blanks);
  char word[8];
  snprintf(word, sizeof word, "%.*s", (int)strcspn(setting, blanks), setting);
  return strcmp(word, "1") == 0 || strcasecmp(word, "on") == 0 || strcasecmp(word, "yes") == 0 ||
         strcasecmp(word, "true") == 0;
}

bool is_verbose(void) { return is_on("TAU_VERBOSE"); }

bool is_disabled(void) { return is_on("TAUSHIM_DISABLE"); }

static struct {
  bool is_noted;
  bool is_open;
  dev_t device;
  ino_t inode;
} error_stream;

/* A raw system call, since glibc exports `fstat` only from 2.33 on. */
static bool examine_error_stream(struct stat* status) {
  return syscall(SYS_fstat, STDERR_FILENO, status) == 0;
}

void note_error_stream(void) {
  if (error_stream.is_noted) return;
  struct stat status = {0};
  /* A descriptor that closes on exec was not inherited: the program has opened something in its place. */
  error_stream.is_open = fcntl(STDERR_FILENO, F_GETFD) == 0 && examine_error_stream(&status);
  error_stream.device = status.st_dev;
  error_stream.inode = status.st_ino;
  error_stream.is_noted = true;
}

__attribute__((visibility("default"))) bool taushim_may_write_to_stderr(void) {
  note_error_stream();
  struct stat status;
  return error_stream.is_open && examine_error_stream(&status) && status.st_dev == error_stream.device &&
         status.st_ino == error_stream.inode;
}

void say_once_per_job(const char* format, ...) {
  if ((launcher_rank() != NULL && !is_first_rank()) || !taushim_may_write_to_stderr()) return;
  /* Writing to a pipe that nobody reads would raise SIGPIPE, or wait if it is full. */
  struct pollfd room = {STDERR_FILENO, POLLOUT, 0};
  if (poll(&room, 1, 0) < 0 || room.revents != POLLOUT) return;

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
