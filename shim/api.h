/* The functions by which PerfStubs finds a tool. They are hidden until the process loads MPI. */
#pragma once

/* Makes the functions visible to the loader, unless the process has another PerfStubs tool. */
void offer_tool_functions(void);

/* Resolves a weak reference that the loader left null. Null unless `name` is a visible PerfStubs function. */
void* offered_tool_function(const char* name);
