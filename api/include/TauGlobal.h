/* TAUg: every rank's timings, at run time. Link with -ltaushim-api.
 *
 * A view names a timer, a communicator names a set of world ranks, and a pattern says who learns what.
 * After a failure, and without the preloaded shim, ids and sizes are 0 and pointers are null. */
#pragma once

/* Everyone gets all values. */
#define TAU_ALL_TO_ALL 0
/* Everyone gets the sink's one value. */
#define TAU_ONE_TO_ALL 1
/* The sink gets all values, and the others none. */
#define TAU_ALL_TO_ONE 2

/* What the taug_ functions return. */
#define TAUG_SUCCESS 0
/* The shim is not preloaded. */
#define TAUG_INACTIVE 1
#define TAUG_BAD_ARGUMENT 2
/* MPI is not running, not every rank has the shim, or there is no round yet. */
#define TAUG_UNAVAILABLE 3
/* No memory, or a Fortran array that is too short. */
#define TAUG_NO_ROOM 4

/* Times are in microseconds. */
typedef struct tau_profile_data_t { /* NOLINT(modernize-use-using) */
  double counterExclusiveValue;
  double counterInclusiveValue;
  int numOfCalls;
  int numOfSubRoutines;
} tau_profile_data_t;

#ifdef __cplusplus
extern "C" {
#endif

/* Local. Ids count from 1. The timer need not exist yet; `MPI_Send` and `MPI_Send()` are the same. */
int taug_register_view(const char* timer, int* view);

/* All world ranks call this with the same list, after MPI_Init. Ids count from 1. */
int taug_register_communicator(const int* members, int size, int* communicator);

/* Collective over the members; anyone else gets size 0 at once. `sink` is a member's world rank, and is not
 * read for TAU_ALL_TO_ALL. `*data` has exclusive microseconds in member order, running timers included; the
 * caller frees it. */
int taug_get_global_data(int view, int communicator, int pattern, int sink, double** data, int* size);

/* Like taug_get_global_data, but also gives inclusive time and call counts. */
int taug_get_global_profile(int view, int communicator, int pattern, int sink, tau_profile_data_t** data,
                            int* size);

/* Local. Gives the latest periodic round that this rank has received for a view in TAUSHIM_VIEWS: its number,
 * and the world ranks with their exclusive microseconds. The caller frees both arrays. */
int taug_get_latest_round(int view, int* round, int** ranks, double** data, int* size);

#ifdef __cplusplus
}

class TauGlobal {
 public:
  static void tau_register_view(const char* event_name, int* viewID);
  static void tau_register_communicator(int members[], int size, int* commID); /* NOLINT(*-avoid-c-arrays) */
  static void tau_get_global_data(int viewID, int commID, int type, int sink, double** data, int* outSize);
  static void tau_get_global_profile(int viewID, int commID, int type, int sink, tau_profile_data_t** data,
                                     int* outSize);
  static void tau_get_latest_round(int viewID, int* round, int** ranks, double** data, int* outSize);
};
#endif

/* As in TAU, these end in their own semicolon. */
#define TAU_REGISTER_VIEW(event_name, viewID) taug_register_view(event_name, viewID);
#define TAU_REGISTER_COMMUNICATOR(members, size, commID) taug_register_communicator(members, size, commID);
#define TAU_GET_GLOBAL_DATA(viewID, commID, type, sink, data, outSize) \
  taug_get_global_data(viewID, commID, type, sink, data, outSize);
#define TAU_GET_GLOBAL_PROFILE(viewID, commID, type, sink, data, outSize) \
  taug_get_global_profile(viewID, commID, type, sink, data, outSize);
#define TAU_GET_LATEST_ROUND(viewID, round, ranks, data, outSize) \
  taug_get_latest_round(viewID, round, ranks, data, outSize);
