#include "api/link.h"

#include <stddef.h>

#pragma weak taushim_open_api

const struct taushim_api* _Atomic linked_api;

const struct taushim_api* link_to_shim(void) {
  if (taushim_open_api != NULL) linked_api = taushim_open_api();
  return linked_api;
}
