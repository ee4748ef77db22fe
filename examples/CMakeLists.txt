taushim_mpi_program(heat ABI ${TAUSHIM_DEFAULT_ABI} SOURCES heat.c)
taushim_mpi_program(rebalance ABI ${TAUSHIM_DEFAULT_ABI} SOURCES rebalance.c)
target_link_libraries(rebalance-${TAUSHIM_DEFAULT_ABI} PRIVATE taushim-api)
taushim_mpi_program(primes ABI ${TAUSHIM_DEFAULT_ABI} SOURCES primes.c)
