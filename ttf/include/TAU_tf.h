/* Reads traces in TAU's format, in any of its four layouts. Link with -ltaushim-ttf.
 *
 * Times are microseconds. One thread at a time may use a handle. */
#ifndef TAUSHIM_TAU_TF_H
#define TAUSHIM_TAU_TF_H

#include "TAU_tf_writer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using): this header is C. */

/* What callbacks return is ignored. Names of states and user events keep their quotes. Names stay valid until
 * the program ends, except those of threads. */
typedef int (*Ttf_DefClkPeriodT)(void* user_data, double period);
typedef int (*Ttf_DefThreadT)(void* user_data, unsigned int node, unsigned int thread, const char* name);
typedef int (*Ttf_DefStateGroupT)(void* user_data, unsigned int group, const char* name);
typedef int (*Ttf_DefStateT)(void* user_data, unsigned int state, const char* name, unsigned int group);
/* At a thread's closing records; never at the mere end of the file. */
typedef int (*Ttf_EndTraceT)(void* user_data, unsigned int node, unsigned int thread);
typedef int (*Ttf_EnterStateT)(void* user_data, double time, unsigned int node, unsigned int thread,
                               unsigned int state);
typedef int (*Ttf_LeaveStateT)(void* user_data, double time, unsigned int node, unsigned int thread,
                               unsigned int state);
/* The peer's thread is always 0. */
typedef int (*Ttf_SendMessageT)(void* user_data, double time, unsigned int source_node,
                                unsigned int source_thread, unsigned int destination_node,
                                unsigned int destination_thread, unsigned int size, unsigned int tag,
                                unsigned int communicator);
typedef int (*Ttf_RecvMessageT)(void* user_data, double time, unsigned int source_node,
                                unsigned int source_thread, unsigned int destination_node,
                                unsigned int destination_thread, unsigned int size, unsigned int tag,
                                unsigned int communicator);
typedef int (*Ttf_DefUserEventT)(void* user_data, unsigned int event, const char* name, int monotonic);
typedef int (*Ttf_EventTriggerT)(void* user_data, double time, unsigned int node, unsigned int thread,
                                 unsigned int event, long long value);

/* Members that are NULL are skipped. */
typedef struct Ttf_Callbacks {
  void* UserData;
  Ttf_DefClkPeriodT DefClkPeriod;
  Ttf_DefThreadT DefThread;
  Ttf_DefStateGroupT DefStateGroup;
  Ttf_DefStateT DefState;
  Ttf_EndTraceT EndTrace;
  Ttf_EnterStateT EnterState;
  Ttf_LeaveStateT LeaveState;
  Ttf_SendMessageT SendMessage;
  Ttf_RecvMessageT RecvMessage;
  Ttf_DefUserEventT DefUserEvent;
  Ttf_EventTriggerT EventTrigger;
} Ttf_CallbacksT;

/* NOLINTEND(modernize-use-using) */

/* NULL if either file cannot be opened. Both may still be empty. */
Ttf_FileHandleT Ttf_OpenFileForInput(const char* trace, const char* edf);

/* Whether times count from the file's first record, as they do at first. */
void Ttf_SetSubtractFirstTimestamp(Ttf_FileHandleT file, int value);
/* Has no effect: reading never waits. */
void Ttf_SetNonBlocking(Ttf_FileHandleT file, int value);

/* Both return the index of the next record, or 0 on failure. A position of 0 or less counts from the end. */
int Ttf_AbsSeek(Ttf_FileHandleT file, int position);
int Ttf_RelSeek(Ttf_FileHandleT file, int records);

/* Reads up to `count` records, and at most 1024. Returns how many, which is 0 while the file has no further
 * whole record; or -1, after a line on standard error, for a foreign file or an id that the table lacks. */
int Ttf_ReadNumEvents(Ttf_FileHandleT file, Ttf_CallbacksT callbacks, int count);

/* Returns the handle, which is of no further use; NULL if it was a writer's. */
Ttf_FileHandleT Ttf_CloseFile(Ttf_FileHandleT file);

#ifdef __cplusplus
}
#endif

#endif
