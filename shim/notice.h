#pragma once

#include <stdbool.h>

bool is_verbose(void);

/* Whether the environment turns taushim off. Nothing more is loaded then, and no file is read. */
bool is_disabled(void);

/* Whether a launcher says that this process is rank 0. */
bool is_first_rank(void);

/* Writes "taushim: ..." as one line to standard error, unless the launcher says that we are not rank 0. */
__attribute__((format(printf, 1, 2))) void say_once_per_job(const char* format, ...);

/* Remembers what descriptor 2 is, the first time. Nothing is written to it once it is something else. */
void note_error_stream(void);
