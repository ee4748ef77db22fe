/* How libtaushim-api and the PerfStubs entries reach the core. A program may carry an older libtaushim-api
 * than the shim that it runs under, so members are only ever added, at the end. */
#pragma once

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): this is also C.

#include "api/include/TauGlobal.h"

#ifdef __cplusplus
extern "C" {
#endif

/* PerfStubs' layouts. */
struct perfstubs_timers {
  unsigned timers, threads, metrics;
  char **timer_names, **metric_names;
  double* values;
};

struct perfstubs_counters {
  unsigned counters, threads;
  char** names;
  double *samples, *total, *least, *most, *sum_of_squares;
};

struct perfstubs_metadata {
  unsigned pairs;
  char **names, **values;
};

/* NOLINTBEGIN(modernize-redundant-void-arg) */
struct taushim_api {
  /* Handles may be null, and then nothing happens. */
  void* (*timer)(const char* name, const char* type, const char* group);
  void (*start)(const void* timer, const void* caller);
  void (*stop)(const void* timer);
  void (*stop_innermost)(void);
  /* The timer `name[k]`, where k counts this thread's ended phases of that name. */
  void* (*phase)(const char* name, bool ends);
  void* (*event)(const char* name);
  void (*add_value)(const void* event, double value, bool has_context);
  void (*set_metadata)(const char* key, const char* value);
  void (*merge_metadata)(void);
  void (*enable)(bool on);

  /* Writes profiles: of all threads if `prefix` is given, otherwise of the calling thread. */
  bool (*dump)(const char* prefix);
  void (*snapshot)(const char* name);
  void (*timer_names)(const char*** names, int* count);
  /* The calling thread's values, which are zero for a timer that has not run. */
  void (*timer_values)(const char** names, int count, tau_profile_data_t* values);
  void (*all_timers)(struct perfstubs_timers* data);
  void (*all_counters)(struct perfstubs_counters* data);
  void (*all_metadata)(struct perfstubs_metadata* data);

  int (*register_view)(const char* timer, int* view);
  int (*register_communicator)(const int* members, int size, int* communicator);
  /* Registers `groups` communicators, by rank modulo that, and gives the id of this rank's. */
  int (*register_strided)(int groups, int* own);
  int (*exchange)(int view, int communicator, int pattern, int sink, tau_profile_data_t** data, int* size);
  int (*latest_round)(int view, int* round, int** ranks, double** data, int* size);
  void (*complain)(const char* message);
};

/* Defined by the shim. Loads the core and returns its table, or null if that fails. */
__attribute__((visibility("default"))) const struct taushim_api* taushim_open_api(void);

/* Defined by the core. */
const struct taushim_api* taushim_core_api(void);
/* NOLINTEND(modernize-redundant-void-arg) */

#ifdef __cplusplus
}
#endif
