/* What the shim does inside mpirun: it marks the launch, and asks Open MPI to pass the preload and the
 * settings to the nodes that it reaches by ssh. Other programs are ruled out by name, with no system call. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "shim/modules.h"
#include "shim/notice.h"
#include "shim/sanitizer.h"

/* Makes the launch unique. Some launchers give only process ids and ports, which repeat from job to job. */
static void mark_launch(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  char mark[64];
  snprintf(mark, sizeof mark, "%lld.%ld.%d", (long long)now.tv_sec, now.tv_nsec, getpid());
  setenv("TAUSHIM_LAUNCH", mark, 1);
}

/* Other nodes have neither this working directory nor this LD_LIBRARY_PATH. False if the shim is not
 * preloaded. */
static bool make_preload_absolute(void) {
  const char* loaded = this_module()->l_name;
  const char* preload = getenv("LD_PRELOAD");
  const char* name = strrchr(loaded, '/');
  char absolute[PATH_MAX];
  if (preload == NULL || name == NULL || realpath(loaded, absolute) == NULL) return false;
  const char* found = strstr(preload, name + 1);
  if (found == NULL) return false;
  const char* start = found;
  while (start != preload && strchr(" :", start[-1]) == NULL) --start;
  if (*start == '/' || strpbrk(absolute, " :") != NULL) return true;
  char* changed = NULL;
  if (asprintf(&changed, "%.*s%s%s", (int)(start - preload), preload, absolute,
               found + strcspn(found, " :")) < 0)
    return true;
  setenv("LD_PRELOAD", changed, 1);
  free(changed);
  return true;
}

/* For a program whose own __asan_default_options hides ours. The user's options come last, and so win. */
static void allow_preload_under_sanitizer(void) {
  const char* theirs = getenv("ASAN_OPTIONS");
  char* options = NULL;
  if (asprintf(&options, ALLOW_PRELOAD ":%s", theirs != NULL ? theirs : "") < 0) return;
  setenv("ASAN_OPTIONS", options, 1);
  free(options);
}

static bool file_lists_variables(const char* folder, const char* name) {
  char line[PATH_MAX];
  if (folder == NULL || snprintf(line, sizeof line, "%s/%s", folder, name) >= (int)sizeof line) return false;
  FILE* file = fopen(line, "re");
  if (file == NULL) return false;
  bool does = false;
  while (!does && fgets(line, sizeof line, file) != NULL) {
    line[strcspn(line, "#")] = '\0';
    does = strstr(line, "mca_base_") != NULL || strstr(line, "-x ") != NULL;
  }
  fclose(file);
  return does;
}

/* Our list would replace one from a parameter or tuning file, and with `mca_base_env_list` abort the job. */
static bool user_may_list_variables(char** arguments, const char* launcher_folder) {
  for (char** word = arguments; *word != NULL; ++word) {
    const char* option = *word + strspn(*word, "-");
    if (starts_with(option, "mca_base_") ||
        (option != *word && (strcmp(option, "tune") == 0 || strcmp(option, "am") == 0))) {
      return true;
    }
  }
  for (char** entry = environ; *entry != NULL; ++entry) {
    if (starts_with(*entry, "OMPI_MCA_mca_base_env") || starts_with(*entry, "OMPI_MCA_mca_base_param_file"))
      return true;
  }
  return file_lists_variables(getenv("HOME"), ".openmpi/mca-params.conf") ||
         file_lists_variables(launcher_folder, "../etc/openmpi-mca-params.conf") ||
         file_lists_variables("/etc/openmpi", "openmpi-mca-params.conf");
}

static bool is_setting(const char* entry) {
  return starts_with(entry, "TAU_") || starts_with(entry, "TAUSHIM_") || starts_with(entry, "PROFILEDIR=") ||
         starts_with(entry, "TRACEDIR=");
}

static void forward_in_open_mpi_4(void) {
  char* list = NULL;
  size_t length = 0;
  FILE* names = open_memstream(&list, &length);
  if (names == NULL) return;
  fputs("LD_PRELOAD", names);
  for (char** entry = environ; *entry != NULL; ++entry) {
    if (is_setting(*entry)) fprintf(names, ";%.*s", (int)strcspn(*entry, "="), *entry);
  }
  if (fclose(names) == 0) setenv("OMPI_MCA_mca_base_env_list_internal", list, 1);
  free(list);
}

static void forward_in_open_mpi_5(void) {
  static const char variable[] = "PMIX_MCA_pmdl_ompi_include_envars";
  const char* theirs = getenv(variable);
  char* patterns = NULL;
  if (asprintf(&patterns, "%s,LD_PRELOAD,TAU_*,TAUSHIM_*,PROFILEDIR,TRACEDIR",
               theirs != NULL ? theirs : "OMPI_*,OPAL_*") < 0)
    return;
  setenv(variable, patterns, 1);
  free(patterns);
}

/* `path` is this program's path. It is truncated to its folder. */
static void prepare(char* path, char** arguments) {
  char* name = strrchr(path, '/');
  if (name == NULL) return;
  *name++ = '\0';
  const bool is_open_mpi_4 = strcmp(name, "orterun") == 0;
  const bool is_open_mpi_5 = strcmp(name, "prte") == 0 || strcmp(name, "prterun") == 0;
  if (!is_open_mpi_4 && !is_open_mpi_5 && strcmp(name, "mpiexec.hydra") != 0) return;
  if (!make_preload_absolute()) return;
  mark_launch();
  allow_preload_under_sanitizer();
  if (is_open_mpi_4 && !user_may_list_variables(arguments, path)) forward_in_open_mpi_4();
  if (is_open_mpi_5) forward_in_open_mpi_5();
}

/* Matches a substring, since packages extend these names, as in mpirun.openmpi. */
static bool is_named_like_a_launcher(const char* path) {
  static const char names[][9] = {"mpirun", "mpiexec", "orterun", "prte", "oshrun", "shmemrun"};
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
    if (strstr(file_name(path), names[i]) != NULL) return true;
  }
  return false;
}

/* glibc passes a constructor the program's arguments. musl passes nothing. */
__attribute__((constructor)) static void prepare_if_launcher(int count, char** arguments) {
  if (this_module() == NULL || count < 1 || !is_named_like_a_launcher(arguments[0]) || is_disabled()) return;
  const int saved_errno = errno;
  char path[PATH_MAX];
  const ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
  if (length > 0) {
    path[length] = '\0';
    prepare(path, arguments);
  }
  errno = saved_errno;
}
