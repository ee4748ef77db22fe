#pragma once

/* For a process that ends without one call having reached the shim: says so if it did use MPI, or if asked to
 * be verbose. Programs without MPI, such as launchers and shells, stay silent. */
void say_if_mpi_went_unseen(void);
