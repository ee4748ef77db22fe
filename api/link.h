/* Connects libtaushim-api to the preloaded shim. The shim does not define TAU's names itself, so that a
 * program that is linked with the real TAU keeps it. */
#pragma once

#include "api/table.h"

#pragma GCC visibility push(hidden)

extern const struct taushim_api* _Atomic linked_api;
const struct taushim_api* link_to_shim(void);

/* Null without the shim. */
static inline const struct taushim_api* api(void) {
  const struct taushim_api* known = linked_api;
  return known ? known : link_to_shim();
}

#pragma GCC visibility pop

#define CALLER __builtin_return_address(0)

/* Runs `call`, in which `to` is the table of functions. Does nothing without the shim. */
#define WITH_SHIM(call)                                                  \
  do {                                                                   \
    const struct taushim_api* const to = api();                          \
    if (to) call; /* NOLINT(bugprone-macro-parentheses): a statement. */ \
  } while (0)
