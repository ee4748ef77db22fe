taushim_mpi_program(heat ABI ${TAUSHIM_DEFAULT_ABI} SOURCES heat.c)
taushim_mpi_program(rebalance ABI ${TAUSHIM_DEFAULT_ABI} SOURCES rebalance.c)
target_link_libraries(rebalance-${TAUSHIM_DEFAULT_ABI} PRIVATE taushim-api)
taushim_mpi_program(primes ABI ${TAUSHIM_DEFAULT_ABI} SOURCES primes.c)

# What scripts/demo runs.
add_custom_target(demo)
add_dependencies(demo taushim-${TAUSHIM_DEFAULT_ABI} taushim-command taushim-helper heat-${TAUSHIM_DEFAULT_ABI})
