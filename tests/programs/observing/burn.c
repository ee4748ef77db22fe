/* A library for lines.py. */
#include "tests/programs/own_clocks.h"

void burn(int microseconds) { BURN(microseconds / 1e6); }
