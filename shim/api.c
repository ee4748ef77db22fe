/* The entry points for application timers. libtaushim-api calls taushim_open_api, and programs built with
 * PerfStubs look up the ps_tool_ names themselves. */
#include "shim/api.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#include "api/table.h"
#include "shim/lookup.h"
#include "shim/modules.h"
#include "shim/notice.h"

static const struct taushim_api* _Atomic core;
static atomic_bool has_failed;

static void load_core(void) {
  const int saved_errno = errno;
  const char* failure = NULL;
  __typeof__(taushim_core_api)* core_api = load_part("core", "taushim_core_api", &failure);
  if (core_api != NULL) core = core_api();
  if (core == NULL && !atomic_exchange(&has_failed, true) && failure != NULL)
    say_once_per_job("the application's timers are off: %s", failure);
  errno = saved_errno;
}

#pragma GCC visibility push(default)

const struct taushim_api* taushim_open_api(void) {
  if (core == NULL && !has_failed) {
    if (is_disabled() || !can_load_parts()) {
      has_failed = true;
    } else {
      note_error_stream();
      load_core();
    }
  }
  return core;
}

#define API(call) (core != NULL || taushim_open_api() != NULL ? core->call : (__typeof__(core->call))0)
#define CALLER __builtin_return_address(0)

void tool_initialize(void) { taushim_open_api(); }
/* A thread is registered by its first timer, and results are written at MPI_Finalize. */
void tool_register_thread(void) {}
void tool_finalize(void) {}
/* As in TAU's usual build, timers are not split by parameters. */
void tool_set_parameter(__attribute__((unused)) const char* name, __attribute__((unused)) int64_t value) {}

void tool_pause_measurement(void) { API(enable(false)); }
void tool_resume_measurement(void) { API(enable(true)); }
void tool_dump_data(void) { API(dump(NULL)); }

void* tool_timer_create(const char* name) { return API(timer(name, "", "TAU_USER")); }
void tool_timer_start(const void* timer) { API(start(timer, CALLER)); }
void tool_timer_stop(const void* timer) { API(stop(timer)); }
void tool_start_string(const char* name) { API(start(core->timer(name, "", "TAU_PERFSTUBS"), CALLER)); }
void tool_stop_string(const char* name) { API(stop(core->timer(name, "", "TAU_PERFSTUBS"))); }
void tool_stop_current(void) { API(stop_innermost()); }

void tool_dynamic_phase_start(const char* name, __attribute__((unused)) int iteration) {
  API(start(core->phase(name, false), CALLER));
}

void tool_dynamic_phase_stop(const char* name, __attribute__((unused)) int iteration) {
  API(stop(core->phase(name, true)));
}

void* tool_create_counter(const char* name) { return API(event(name)); }
void tool_sample_counter(const void* counter, double value) { API(add_value(counter, value, false)); }
void tool_set_metadata(const char* key, const char* value) { API(set_metadata(key, value)); }

static void free_names(char** names, unsigned count) {
  for (unsigned i = 0; names != NULL && i < count; ++i) free(names[i]);
  free(names);
}

void tool_get_timer_data(struct perfstubs_timers* data) {
  *data = (struct perfstubs_timers){0};
  API(all_timers(data));
}

void tool_free_timer_data(struct perfstubs_timers* data) {
  if (data == NULL) return;
  free_names(data->timer_names, data->timers);
  free_names(data->metric_names, data->metrics);
  free(data->values);
  *data = (struct perfstubs_timers){0};
}

void tool_get_counter_data(struct perfstubs_counters* data) {
  *data = (struct perfstubs_counters){0};
  API(all_counters(data));
}

void tool_free_counter_data(struct perfstubs_counters* data) {
  if (data == NULL) return;
  free_names(data->names, data->counters);
  double* const columns[] = {data->samples, data->total, data->least, data->most, data->sum_of_squares};
  for (size_t i = 0; i < sizeof columns / sizeof *columns; ++i) free(columns[i]);
  *data = (struct perfstubs_counters){0};
}

void tool_get_metadata(struct perfstubs_metadata* data) {
  *data = (struct perfstubs_metadata){0};
  API(all_metadata(data));
}

void tool_free_metadata(struct perfstubs_metadata* data) {
  if (data == NULL) return;
  free_names(data->names, data->pairs);
  free_names(data->values, data->pairs);
  *data = (struct perfstubs_metadata){0};
}

#pragma GCC visibility pop

/* Exports each function as ps_tool_<name> with a hidden symbol version, which the loader's lookups skip. */
#define PUBLISH(name) __asm__(".symver tool_" #name ", ps_tool_" #name "@TAUSHIM_IN_A_RANK");
#define NAME_OF(name) "ps_tool_" #name,
/* clang-format off */
#define TOOL_FUNCTIONS(X) \
  X(initialize) X(register_thread) X(finalize) X(set_parameter) X(pause_measurement) X(resume_measurement) \
  X(dump_data) X(timer_create) X(timer_start) X(timer_stop) X(start_string) X(stop_string) X(stop_current) \
  X(dynamic_phase_start) X(dynamic_phase_stop) X(create_counter) X(sample_counter) X(set_metadata) \
  X(get_timer_data) X(free_timer_data) X(get_counter_data) X(free_counter_data) X(get_metadata) \
  X(free_metadata)
/* clang-format on */

TOOL_FUNCTIONS(PUBLISH)

static bool is_on_offer;

void offer_tool_functions(void) {
  static const char names[][32] = {TOOL_FUNCTIONS(NAME_OF)};
  const ElfW(Half) hidden = 0x8000;
  const struct module shim = module_of(this_module());
  for (const struct link_map* map = first_module(); map != NULL; map = map->l_next) {
    const struct module module = module_of(map);
    if (map != shim.map && definition_in(&module, "ps_tool_initialize") != NULL) return;
  }
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
    const ElfW(Sym)* symbol = next_definition(&shim, names[i], hash_of_name(names[i]), NULL);
    ElfW(Half)* version = &shim.versions[symbol - shim.symbols];
    if (unprotect_page(version)) *version &= (ElfW(Half)) ~hidden;
  }
  is_on_offer = true;
}

void* offered_tool_function(const char* name) {
  if (!is_on_offer || !starts_with(name, "ps_tool_")) return NULL;
  const struct module shim = module_of(this_module());
  return definition_in(&shim, name);
}
