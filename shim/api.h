/* The functions by which PerfStubs finds a tool. They are hidden until the process loads MPI. */
#pragma once

/* Lets the loader find them from now on, unless the process has another tool. */
void offer_tool_functions(void);

/* For a weak reference that the loader has left null. Null unless `name` is one of them and is on offer. */
void* offered_tool_function(const char* name);
