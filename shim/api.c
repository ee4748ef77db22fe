/* The way in for application timers: for libtaushim-api, and for programs that carry PerfStubs, which look
 * these names up by themselves. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#include "api/table.h"
#include "shim/lookup.h"
#include "shim/notice.h"

static const struct taushim_api* _Atomic table;
static atomic_bool has_failed;

static void load_core(void) {
  const int saved_errno = errno;
  const char* failure = NULL;
  __typeof__(taushim_core_api)* core_api = load_part("core", "taushim_core_api", &failure);
  if (core_api != NULL) table = core_api();
  if (table == NULL && !atomic_exchange(&has_failed, true) && failure != NULL)
    say_once_per_job("the application's timers are off: %s", failure);
  errno = saved_errno;
}

#pragma GCC visibility push(default)

const struct taushim_api* taushim_open_api(void) {
  if (table == NULL && !has_failed) {
    if (is_disabled()) {
      has_failed = true;
    } else {
      load_core();
    }
  }
  return table;
}

#define API(call) (table != NULL || taushim_open_api() != NULL ? table->call : (__typeof__(table->call))0)
#define CALLER __builtin_return_address(0)

void ps_tool_initialize(void) { taushim_open_api(); }
/* A thread is registered by its first timer, and results are written at MPI_Finalize. */
void ps_tool_register_thread(void) {}
void ps_tool_finalize(void) {}
/* As in TAU's usual build, timers are not split by parameters. */
void ps_tool_set_parameter(__attribute__((unused)) const char* name, __attribute__((unused)) int64_t value) {}

void ps_tool_pause_measurement(void) { API(enable(false)); }
void ps_tool_resume_measurement(void) { API(enable(true)); }
void ps_tool_dump_data(void) { API(dump(NULL)); }

void* ps_tool_timer_create(const char* name) { return API(timer(name, "", "TAU_USER")); }
void ps_tool_timer_start(const void* timer) { API(start(timer, CALLER)); }
void ps_tool_timer_stop(const void* timer) { API(stop(timer)); }
void ps_tool_start_string(const char* name) { API(start(table->timer(name, "", "TAU_PERFSTUBS"), CALLER)); }
void ps_tool_stop_string(const char* name) { API(stop(table->timer(name, "", "TAU_PERFSTUBS"))); }
void ps_tool_stop_current(void) { API(stop_innermost()); }

void ps_tool_dynamic_phase_start(const char* name, __attribute__((unused)) int iteration) {
  API(start(table->phase(name, false), CALLER));
}

void ps_tool_dynamic_phase_stop(const char* name, __attribute__((unused)) int iteration) {
  API(stop(table->phase(name, true)));
}

void* ps_tool_create_counter(const char* name) { return API(event(name)); }
void ps_tool_sample_counter(const void* counter, double value) { API(add_value(counter, value, false)); }
void ps_tool_set_metadata(const char* key, const char* value) { API(set_metadata(key, value)); }

static void free_names(char** names, unsigned count) {
  for (unsigned i = 0; names != NULL && i < count; ++i) free(names[i]);
  free(names);
}

void ps_tool_get_timer_data(struct perfstubs_timers* data) {
  *data = (struct perfstubs_timers){0};
  API(all_timers(data));
}

void ps_tool_free_timer_data(struct perfstubs_timers* data) {
  if (data == NULL) return;
  free_names(data->timer_names, data->timers);
  free_names(data->metric_names, data->metrics);
  free(data->values);
  *data = (struct perfstubs_timers){0};
}

void ps_tool_get_counter_data(struct perfstubs_counters* data) {
  *data = (struct perfstubs_counters){0};
  API(all_counters(data));
}

void ps_tool_free_counter_data(struct perfstubs_counters* data) {
  if (data == NULL) return;
  free_names(data->names, data->counters);
  double* const columns[] = {data->samples, data->total, data->least, data->most, data->sum_of_squares};
  for (size_t i = 0; i < sizeof columns / sizeof *columns; ++i) free(columns[i]);
  *data = (struct perfstubs_counters){0};
}

void ps_tool_get_metadata(struct perfstubs_metadata* data) {
  *data = (struct perfstubs_metadata){0};
  API(all_metadata(data));
}

void ps_tool_free_metadata(struct perfstubs_metadata* data) {
  if (data == NULL) return;
  free_names(data->names, data->pairs);
  free_names(data->values, data->pairs);
  *data = (struct perfstubs_metadata){0};
}

#pragma GCC visibility pop
