/* Writes traces in TAU's format. Link with -ltaushim-ttf.
 *
 * Times are microseconds. Functions that return an int give 0, or -1 after a line on standard error.
 * One thread at a time may use a handle. */
#ifndef TAUSHIM_TAU_TF_WRITER_H
#define TAUSHIM_TAU_TF_WRITER_H

#include <Profile/tau_types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void* Ttf_FileHandleT; /* NOLINT(modernize-use-using): this header is C. */

/* Empties both files. NULL if either cannot be written. */
Ttf_FileHandleT Ttf_OpenFileForOutput(const char* trace, const char* edf);

/* Has no effect. */
int Ttf_DefClkPeriod(Ttf_FileHandleT file, double period);
/* Only threads that are declared get their closing records. The name is not stored. */
int Ttf_DefThread(Ttf_FileHandleT file, unsigned int node, unsigned int thread, const char* name);
/* A group comes before its states. */
int Ttf_DefStateGroup(Ttf_FileHandleT file, const char* name, unsigned int group);
/* States and user events share one range of numbers, less 60000, 60003, 60005, 60007 and 60008. */
int Ttf_DefState(Ttf_FileHandleT file, unsigned int state, const char* name, unsigned int group);
int Ttf_DefUserEvent(Ttf_FileHandleT file, unsigned int event, const char* name, int monotonic);

int Ttf_EnterState(Ttf_FileHandleT file, x_uint64 time, unsigned int node, unsigned int thread,
                   unsigned int state);
int Ttf_LeaveState(Ttf_FileHandleT file, x_uint64 time, unsigned int node, unsigned int thread,
                   unsigned int state);

/* A record holds 26 bits of the size, 16 of the tag and 6 of the communicator, and not the peer's thread. */
int Ttf_SendMessage(Ttf_FileHandleT file, double time, unsigned int source_node, unsigned int source_thread,
                    unsigned int destination_node, unsigned int destination_thread, unsigned int size,
                    unsigned int tag, unsigned int communicator);
int Ttf_RecvMessage(Ttf_FileHandleT file, double time, unsigned int source_node, unsigned int source_thread,
                    unsigned int destination_node, unsigned int destination_thread, unsigned int size,
                    unsigned int tag, unsigned int communicator);

/* The value is cut to an integer. */
int Ttf_EventTrigger(Ttf_FileHandleT file, double time, unsigned int node, unsigned int thread,
                     unsigned int event, double value);
int Ttf_LongEventTrigger(Ttf_FileHandleT file, unsigned long long time, unsigned int node,
                         unsigned int thread, unsigned int event, unsigned long long value);

/* Writes the event table if it has changed, and then the records, so a reader may follow the trace. */
int Ttf_FlushTrace(Ttf_FileHandleT file);
/* Returns NULL, or the handle if it is a reader's, which stays open. */
Ttf_FileHandleT Ttf_CloseOutputFile(Ttf_FileHandleT file);

#ifdef __cplusplus
}
#endif

#endif
