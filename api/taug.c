#include <stdlib.h>
#include <string.h>

#include "api/link.h"

static int refuse_null(void) {
  WITH_SHIM(to->complain("TAUg: a pointer for a result is null"));
  return TAUG_BAD_ARGUMENT;
}

int taug_register_view(const char* timer, int* view) {
  if (view == NULL) return refuse_null();
  *view = 0;
  WITH_SHIM(return to->register_view(timer, view));
  return TAUG_INACTIVE;
}

int taug_register_communicator(const int* members, int size, int* communicator) {
  if (communicator == NULL) return refuse_null();
  *communicator = 0;
  WITH_SHIM(return to->register_communicator(members, size, communicator));
  return TAUG_INACTIVE;
}

/* A member that passes a null pointer still takes part, since the other members wait for it. */
int taug_get_global_profile(int view, int communicator, int pattern, int sink, tau_profile_data_t** data,
                            int* size) {
  tau_profile_data_t* rows = NULL;
  int count = 0;
  int status = TAUG_INACTIVE;
  WITH_SHIM(status = to->exchange(view, communicator, pattern, sink, &rows, &count));
  if (data == NULL || size == NULL) {
    free(rows);
    rows = NULL;
    count = 0;
    status = refuse_null();
  }
  if (data != NULL) *data = rows;
  if (size != NULL) *size = count;
  return status;
}

int taug_get_global_data(int view, int communicator, int pattern, int sink, double** data, int* size) {
  tau_profile_data_t* rows = NULL;
  const int status =
      taug_get_global_profile(view, communicator, pattern, sink, data != NULL ? &rows : NULL, size);
  /* Pack the values into the front of the same block, to avoid an allocation that could fail. */
  for (int i = 0; rows != NULL && i < *size; ++i)
    memmove((char*)rows + (size_t)i * sizeof(double), &rows[i].counterExclusiveValue, sizeof(double));
  if (data != NULL) *data = (double*)rows;
  return status;
}

int taug_get_latest_round(int view, int* round, int** ranks, double** data, int* size) {
  if (round == NULL || ranks == NULL || data == NULL || size == NULL) return refuse_null();
  *round = *size = 0;
  *ranks = NULL;
  *data = NULL;
  WITH_SHIM(return to->latest_round(view, round, ranks, data, size));
  return TAUG_INACTIVE;
}
