/* TAU's instrumentation macros, served by taushim. Compile with -DPROFILING_ON and link with -ltaushim-api;
 * without the definition the macros are empty, and without the preloaded shim the functions do nothing. */
#pragma once

/* NOLINTBEGIN(modernize-use-using, modernize-redundant-void-arg,
 * bugprone-macro-parentheses) */
typedef unsigned long TauGroup_t;

#define TAU_DEFAULT 0xffffffffUL
#define TAU_USER 0x80000000UL
#define TAU_MESSAGE 0x1UL
#define TAU_IO 0x10UL
#define TAU_UTILITY 0x200UL

#ifdef __cplusplus
extern "C" {
#endif

void Tau_start(const char* name);
void Tau_stop(const char* name);
void Tau_pure_start(const char* name);
void Tau_pure_stop(const char* name);
/* Creates the timer and stores it in `*timer`, unless that is already set. */
void Tau_profile_c_timer(void** timer, const char* name, const char* type, TauGroup_t group,
                         const char* group_name);
void Tau_lite_start_timer(void* timer, int phase);
void Tau_lite_stop_timer(void* timer);

void* Tau_get_userevent(const char* name);
void Tau_userevent(void* event, double value);
void Tau_trigger_userevent(const char* name, double value);
void Tau_get_context_userevent(void** event, const char* name);
void Tau_context_userevent(void* event, double value);

void Tau_metadata(const char* key, const char* value);
/* Collective over MPI_COMM_WORLD. Merges the ranks' metadata now and not at MPI_Finalize. Returns 0. */
int Tau_metadataMerge_mergeMetaData(void);

/* The caller frees each array, and each row of `exclusive` and `inclusive`, but no name. */
void Tau_the_function_list(const char*** names, int* count);
void Tau_get_function_values(const char** names, int count, double*** exclusive, double*** inclusive,
                             int** calls, int** child_calls, const char*** metrics, int* metric_count);

void Tau_init(int argc, char** argv);
void Tau_init_ref(int* argc, char*** argv);
void Tau_set_node(int node);
/* These two return 0 if the files were written. */
int Tau_dump(void);
int Tau_dump_prefix(const char* prefix);
void Tau_profile_snapshot(const char* name);
void Tau_enable_instrumentation(void);
void Tau_disable_instrumentation(void);

#ifdef __cplusplus
}

#include <string>

void tauCreateFI(void** timer, const char* name, const char* type, TauGroup_t group, const char* group_name);
void tauCreateFI(void** timer, const char* name, const std::string& type, TauGroup_t group,
                 const char* group_name);
void tauCreateFI(void** timer, const std::string& name, const char* type, TauGroup_t group,
                 const char* group_name);
void tauCreateFI(void** timer, const std::string& name, const std::string& type, TauGroup_t group,
                 const char* group_name);

/* Runs a timer until the end of a scope. */
class TauScopedTimer {
 public:
  explicit TauScopedTimer(void* timer) : timer_(timer) { Tau_lite_start_timer(timer_, 0); }
  TauScopedTimer(const TauScopedTimer&) = delete;
  TauScopedTimer& operator=(const TauScopedTimer&) = delete;
  ~TauScopedTimer() { Tau_lite_stop_timer(timer_); }

 private:
  void* timer_;
};
#endif

#if defined(PROFILING_ON) || defined(TRACING_ON)
#define TAUSHIM_IF_ON(...) __VA_ARGS__
#else
#define TAUSHIM_IF_ON(...)
#endif

/* As in TAU, every macro except the first three ends in its own semicolon. */
#define TAU_START(name) TAUSHIM_IF_ON(Tau_start(name))
#define TAU_STOP(name) TAUSHIM_IF_ON(Tau_stop(name))
#define TAU_TRIGGER_EVENT(name, value) TAUSHIM_IF_ON(Tau_trigger_userevent(name, value))

#define TAU_PROFILE_TIMER(timer, name, type, group) \
  TAUSHIM_IF_ON(static void* timer = 0; if (!timer) Tau_profile_c_timer(&timer, name, type, group, #group);)
#define TAU_PROFILE_START(timer) TAUSHIM_IF_ON(Tau_lite_start_timer(timer, 0);)
#define TAU_PROFILE_STOP(timer) TAUSHIM_IF_ON(Tau_lite_stop_timer(timer);)
#ifdef __cplusplus
#define TAU_PROFILE(name, type, group)                                                              \
  TAUSHIM_IF_ON(static void* tauFI = 0; if (!tauFI) tauCreateFI(&tauFI, name, type, group, #group); \
                const TauScopedTimer tauFProf(tauFI);)
#else
#define TAU_PROFILE(name, type, group)
#endif

#define TAU_METADATA(key, value) TAUSHIM_IF_ON(Tau_metadata(key, value);)
#define TAU_REGISTER_EVENT(event, name) \
  TAUSHIM_IF_ON(static void* event = 0; if (!event) event = Tau_get_userevent(name);)
#define TAU_EVENT(event, value) TAUSHIM_IF_ON(Tau_userevent(event, value);)
#define TAU_REGISTER_CONTEXT_EVENT(event, name) \
  TAUSHIM_IF_ON(static void* event = 0; Tau_get_context_userevent(&event, name);)
#define TAU_CONTEXT_EVENT(event, value) TAUSHIM_IF_ON(Tau_context_userevent(event, value);)

#define TAU_GET_FUNC_NAMES(names, count) TAUSHIM_IF_ON(Tau_the_function_list(&(names), &(count));)
#define TAU_GET_FUNC_VALS(names, count, exclusive, inclusive, calls, child_calls, metrics, metric_count)    \
  TAUSHIM_IF_ON(Tau_get_function_values(names, count, &(exclusive), &(inclusive), &(calls), &(child_calls), \
                                        &(metrics), &(metric_count));)

#define TAU_PROFILE_INIT(argc, argv) TAUSHIM_IF_ON(Tau_init(argc, argv);)
#define TAU_INIT(argc, argv) TAUSHIM_IF_ON(Tau_init_ref(argc, argv);)
#define TAU_PROFILE_SET_NODE(node) TAUSHIM_IF_ON(Tau_set_node(node);)
#define TAU_DB_DUMP() TAUSHIM_IF_ON(Tau_dump();)
#define TAU_DB_DUMP_PREFIX(prefix) TAUSHIM_IF_ON(Tau_dump_prefix(prefix);)
#define TAU_PROFILE_SNAPSHOT(name) TAUSHIM_IF_ON(Tau_profile_snapshot(name);)
#define TAU_ENABLE_INSTRUMENTATION() TAUSHIM_IF_ON(Tau_enable_instrumentation();)
#define TAU_DISABLE_INSTRUMENTATION() TAUSHIM_IF_ON(Tau_disable_instrumentation();)
/* NOLINTEND(modernize-use-using, modernize-redundant-void-arg,
 * bugprone-macro-parentheses) */
