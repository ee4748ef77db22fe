/* The Fortran forms. Arguments come by reference, and the length of each string follows them all. */
#include <TAU.h>
#include <stdlib.h>
#include <string.h>

#include "api/link.h"

/* Defines `name_`, and the other spellings that compilers use. */
#define PROCEDURE(name, upper, ...)                                                  \
  void name##_(__VA_ARGS__);                                                         \
  void name##__(__VA_ARGS__) __attribute__((alias(#name "_")));                      \
  void upper##_upper(__VA_ARGS__) __asm__(#upper) __attribute__((alias(#name "_"))); \
  void name##_(__VA_ARGS__)

/* Also defines the name without an underscore. Only for names that no C function has. */
#define TAU_PROCEDURE(name, upper, ...)                     \
  void name(__VA_ARGS__) __attribute__((alias(#name "_"))); \
  PROCEDURE(name, upper, __VA_ARGS__)

/* Copies a name as TAU reads it: no leading blanks or continuation marks, up to a control character. */
static char* text_of(const char* characters, int length) {
  char* text = malloc(length > 0 ? (size_t)length + 1 : 1);
  if (text == NULL) return NULL;
  char* end = text;
  bool skips_blanks = true;
  for (int i = 0; i < length && (unsigned char)characters[i] >= ' ' && characters[i] != '\x7f'; ++i) {
    skips_blanks = characters[i] == '&' || (skips_blanks && characters[i] == ' ');
    if (!skips_blanks) *end++ = characters[i];
  }
  *end = '\0';
  return text;
}

static void release(char** text) { free(*text); }
#define TEXT __attribute__((cleanup(release))) char*

TAU_PROCEDURE(tau_start, TAU_START, const char* name, int length) {
  TEXT text = text_of(name, length);
  WITH_SHIM(to->start(to->timer(text, "", "TAU_USER"), CALLER));
}

TAU_PROCEDURE(tau_stop, TAU_STOP, const char* name, int length) {
  TEXT text = text_of(name, length);
  Tau_stop(text);
}

/* `integer handle(2)` need not be aligned for a pointer. */
typedef void* __attribute__((aligned(4))) handle;

TAU_PROCEDURE(tau_profile_timer, TAU_PROFILE_TIMER, handle* timer, const char* name, int length) {
  if (*timer != NULL) return;
  TEXT text = text_of(name, length);
  char* mark = text != NULL ? strchr(text, '>') : NULL;
  if (mark != NULL) *mark = '\0';
  WITH_SHIM(*timer = mark != NULL ? to->timer(mark + 1 + strspn(mark + 1, " "), "", text)
                                  : to->timer(text, "", "TAU_DEFAULT"));
}

TAU_PROCEDURE(tau_profile_start, TAU_PROFILE_START, const handle* timer) {
  WITH_SHIM(to->start(*timer, CALLER));
}
TAU_PROCEDURE(tau_profile_stop, TAU_PROFILE_STOP, const handle* timer) { Tau_lite_stop_timer(*timer); }

TAU_PROCEDURE(tau_register_event, TAU_REGISTER_EVENT, handle* event, const char* name, int length) {
  if (*event != NULL) return;
  TEXT text = text_of(name, length);
  *event = Tau_get_userevent(text);
}

TAU_PROCEDURE(tau_event, TAU_EVENT, const handle* event, const double* value) {
  Tau_userevent(*event, *value);
}

TAU_PROCEDURE(tau_metadata, TAU_METADATA, const char* key, const char* value, int key_length,
              int value_length) {
  TEXT key_text = text_of(key, key_length);
  TEXT value_text = text_of(value, value_length);
  Tau_metadata(key_text, value_text);
}

TAU_PROCEDURE(tau_profile_init, TAU_PROFILE_INIT, void) { Tau_init(0, NULL); }
TAU_PROCEDURE(tau_profile_set_node, TAU_PROFILE_SET_NODE, const int* node) { Tau_set_node(*node); }
TAU_PROCEDURE(tau_db_dump, TAU_DB_DUMP, void) { Tau_dump(); }
TAU_PROCEDURE(tau_merge_metadata, TAU_MERGE_METADATA, void) { Tau_metadataMerge_mergeMetaData(); }

/* TAUg's three original entries, which take no arguments. */
static int own_strided_group;

TAU_PROCEDURE(tau_register_view, TAU_REGISTER_VIEW, void) {
  int view = 0;
  taug_register_view("rhs", &view);
}

TAU_PROCEDURE(tau_register_communicator, TAU_REGISTER_COMMUNICATOR, void) {
  WITH_SHIM(to->register_strided(8, &own_strided_group));
}

TAU_PROCEDURE(tau_get_global_data, TAU_GET_GLOBAL_DATA, void) {
  double* data = NULL;
  int size = 0;
  taug_get_global_data(1, own_strided_group, TAU_ALL_TO_ALL, 0, &data, &size);
  free(data);
}

/* The taug_ procedures fill the caller's arrays, which have `*room` elements. */
static int fit(int status, const int* room, int* size) {
  if (*size <= *room) return status;
  WITH_SHIM(to->complain("TAUg: an array is too short for the result"));
  *size = 0;
  return TAUG_NO_ROOM;
}

PROCEDURE(taug_register_view, TAUG_REGISTER_VIEW, const char* timer, int* view, int* status, int length) {
  char* text = text_of(timer, length);
  *status = taug_register_view(text, view);
  free(text);
}

PROCEDURE(taug_register_communicator, TAUG_REGISTER_COMMUNICATOR, const int* members, const int* size,
          int* communicator, int* status) {
  *status = taug_register_communicator(members, *size, communicator);
}

PROCEDURE(taug_get_global_data, TAUG_GET_GLOBAL_DATA, const int* view, const int* communicator,
          const int* pattern, const int* sink, double* data, const int* room, int* size, int* status) {
  double* values = NULL;
  *status = fit(taug_get_global_data(*view, *communicator, *pattern, *sink, &values, size), room, size);
  for (int i = 0; i < *size; ++i) data[i] = values[i];
  free(values);
}

PROCEDURE(taug_get_global_profile, TAUG_GET_GLOBAL_PROFILE, const int* view, const int* communicator,
          const int* pattern, const int* sink, double* exclusive, double* inclusive, int* calls,
          int* child_calls, const int* room, int* size, int* status) {
  tau_profile_data_t* rows = NULL;
  *status = fit(taug_get_global_profile(*view, *communicator, *pattern, *sink, &rows, size), room, size);
  for (int i = 0; i < *size; ++i) {
    exclusive[i] = rows[i].counterExclusiveValue;
    inclusive[i] = rows[i].counterInclusiveValue;
    calls[i] = rows[i].numOfCalls;
    child_calls[i] = rows[i].numOfSubRoutines;
  }
  free(rows);
}

PROCEDURE(taug_get_latest_round, TAUG_GET_LATEST_ROUND, const int* view, int* round, int* ranks, double* data,
          const int* room, int* size, int* status) {
  int* members = NULL;
  double* values = NULL;
  *status = fit(taug_get_latest_round(*view, round, &members, &values, size), room, size);
  for (int i = 0; i < *size; ++i) {
    ranks[i] = members[i];
    data[i] = values[i];
  }
  free(members);
  free(values);
}
