#include <TAU.h>
#include <stdlib.h>

#include "api/link.h"

void Tau_start(const char* name) { WITH_SHIM(to->start(to->timer(name, "", "TAU_USER"), CALLER)); }
void Tau_stop(const char* name) { WITH_SHIM(to->stop(to->timer(name, "", "TAU_USER"))); }
void Tau_pure_start(const char* name) __attribute__((alias("Tau_start")));
void Tau_pure_stop(const char* name) __attribute__((alias("Tau_stop")));

void Tau_profile_c_timer(void** timer, const char* name, const char* type, TauGroup_t group,
                         const char* group_name) {
  if (*timer == NULL) WITH_SHIM(*timer = to->timer(name, type, group == TAU_MESSAGE ? "MPI" : group_name));
}

void Tau_lite_start_timer(void* timer, __attribute__((unused)) int phase) {
  WITH_SHIM(to->start(timer, CALLER));
}
void Tau_lite_stop_timer(void* timer) { WITH_SHIM(to->stop(timer)); }

void* Tau_get_userevent(const char* name) {
  WITH_SHIM(return to->event(name));
  return NULL;
}

void Tau_get_context_userevent(void** event, const char* name) {
  if (*event == NULL) *event = Tau_get_userevent(name);
}

void Tau_userevent(void* event, double value) { WITH_SHIM(to->add_value(event, value, false)); }
void Tau_context_userevent(void* event, double value) { WITH_SHIM(to->add_value(event, value, true)); }
void Tau_trigger_userevent(const char* name, double value) { Tau_userevent(Tau_get_userevent(name), value); }

void Tau_metadata(const char* key, const char* value) { WITH_SHIM(to->set_metadata(key, value)); }

int Tau_metadataMerge_mergeMetaData(void) {
  WITH_SHIM(to->merge_metadata());
  return 0;
}

void Tau_the_function_list(const char*** names, int* count) {
  *names = NULL;
  *count = 0;
  WITH_SHIM(to->timer_names(names, count));
}

static double* row_of(double value) {
  double* row = malloc(sizeof *row);
  if (row != NULL) *row = value;
  return row;
}

/* Even without the shim this returns arrays, of zeros, since programs index them unchecked. */
void Tau_get_function_values(const char** names, int count, double*** exclusive, double*** inclusive,
                             int** calls, int** child_calls, const char*** metrics, int* metric_count) {
  const size_t room = count > 0 ? (size_t)count : 1;
  tau_profile_data_t* values = calloc(room, sizeof *values);
  *exclusive = calloc(room, sizeof **exclusive);
  *inclusive = calloc(room, sizeof **inclusive);
  *calls = calloc(room, sizeof **calls);
  *child_calls = calloc(room, sizeof **child_calls);
  *metrics = malloc(sizeof **metrics);
  *metric_count = values && *exclusive && *inclusive && *calls && *child_calls && *metrics;
  if (*metric_count != 0) {
    **metrics = "TIME";
    WITH_SHIM(to->timer_values(names, count, values));
    for (int i = 0; i < count; ++i) {
      (*exclusive)[i] = row_of(values[i].counterExclusiveValue);
      (*inclusive)[i] = row_of(values[i].counterInclusiveValue);
      (*calls)[i] = values[i].numOfCalls;
      (*child_calls)[i] = values[i].numOfSubRoutines;
    }
  }
  free(values);
}

/* These ignore their arguments: the command line comes from /proc, and the node is the MPI rank. */
void Tau_init(__attribute__((unused)) int argc, __attribute__((unused)) char** argv) { api(); }
void Tau_init_ref(__attribute__((unused)) int* argc, __attribute__((unused)) char*** argv) { api(); }
void Tau_set_node(__attribute__((unused)) int node) {}

int Tau_dump_prefix(const char* prefix) {
  WITH_SHIM(return to->dump(prefix) ? 0 : 1);
  return 1;
}

int Tau_dump(void) { return Tau_dump_prefix(NULL); }
void Tau_profile_snapshot(const char* name) { WITH_SHIM(to->snapshot(name)); }
void Tau_enable_instrumentation(void) { WITH_SHIM(to->enable(true)); }
void Tau_disable_instrumentation(void) { WITH_SHIM(to->enable(false)); }
