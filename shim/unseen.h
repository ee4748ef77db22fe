#pragma once

/* Call this at exit if no MPI_Init was seen. Warns if the process did use MPI, or has it loaded and
 * TAU_VERBOSE is set. Programs without MPI, such as launchers and shells, stay silent. */
void say_if_mpi_went_unseen(void);
