#pragma once

/* See `taushim_host`. */
void set_load_listener(void (*listener)(void));
