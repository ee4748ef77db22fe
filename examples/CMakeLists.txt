taushim_mpi_program(heat ABI ${TAUSHIM_DEFAULT_ABI} SOURCES heat.c)
