/* A program written for TAU's trace library: it lists a trace's callbacks, and writes what it reads anew.
 * Usage: ttf_copy IN.trc IN.edf OUT.trc OUT.edf */
#include <TAU_tf.h>
#include <stdio.h>
#include <string.h>

/* The writer adds quotes of its own. */
static const char* unquoted(const char* name) {
  static char bare[1 << 16];
  snprintf(bare, sizeof bare, "%.*s", (int)strlen(name) - 2, name + 1);
  return bare;
}

static int clock_period(void* out, double period) {
  printf("clock %g\n", period);
  return Ttf_DefClkPeriod(out, period);
}

static int thread_found(void* out, unsigned node, unsigned thread, const char* name) {
  printf("thread %u %u %s\n", node, thread, name);
  return Ttf_DefThread(out, node, thread, name);
}

static int group_found(void* out, unsigned group, const char* name) {
  printf("group %u %s\n", group, name);
  return Ttf_DefStateGroup(out, name, group);
}

static int state_found(void* out, unsigned state, const char* name, unsigned group) {
  printf("state %u %s %u\n", state, name, group);
  return strcmp(name, "\"FLUSH\"") == 0 ? 0 : Ttf_DefState(out, state, unquoted(name), group);
}

static int event_found(void* out, unsigned event, const char* name, int monotonic) {
  printf("event %u %s %d\n", event, name, monotonic);
  return Ttf_DefUserEvent(out, event, unquoted(name), monotonic);
}

static int ended(void* out, unsigned node, unsigned thread) {
  (void)out;
  return printf("end %u %u\n", node, thread);
}

static int entered(void* out, double time, unsigned node, unsigned thread, unsigned state) {
  printf("enter %.0f %u %u %u\n", time, node, thread, state);
  return Ttf_EnterState(out, (x_uint64)time, node, thread, state);
}

static int left(void* out, double time, unsigned node, unsigned thread, unsigned state) {
  printf("leave %.0f %u %u %u\n", time, node, thread, state);
  return Ttf_LeaveState(out, (x_uint64)time, node, thread, state);
}

static int sent(void* out, double time, unsigned from, unsigned from_thread, unsigned to, unsigned to_thread,
                unsigned size, unsigned tag, unsigned comm) {
  printf("send %.0f %u %u %u %u %u %u %u\n", time, from, from_thread, to, to_thread, size, tag, comm);
  return Ttf_SendMessage(out, time, from, from_thread, to, to_thread, size, tag, comm);
}

static int received(void* out, double time, unsigned from, unsigned from_thread, unsigned to,
                    unsigned to_thread, unsigned size, unsigned tag, unsigned comm) {
  printf("receive %.0f %u %u %u %u %u %u %u\n", time, from, from_thread, to, to_thread, size, tag, comm);
  return Ttf_RecvMessage(out, time, from, from_thread, to, to_thread, size, tag, comm);
}

static int triggered(void* out, double time, unsigned node, unsigned thread, unsigned event,
                     long long value) {
  printf("trigger %.0f %u %u %u %lld\n", time, node, thread, event, value);
  return Ttf_EventTrigger(out, time, node, thread, event, (double)value);
}

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  Ttf_FileHandleT in = Ttf_OpenFileForInput(argv[1], argv[2]);
  Ttf_FileHandleT out = Ttf_OpenFileForOutput(argv[3], argv[4]);
  if (in == NULL || out == NULL) return 1;
  const Ttf_CallbacksT callbacks = {out,     clock_period, thread_found, group_found, state_found, ended,
                                    entered, left,         sent,         received,    event_found, triggered};
  int count = 0;
  while ((count = Ttf_ReadNumEvents(in, callbacks, 100)) > 0) continue;
  return count < 0 || Ttf_CloseFile(in) == NULL || Ttf_CloseOutputFile(out) != NULL;
}
