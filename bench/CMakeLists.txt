find_package(benchmark REQUIRED)

add_executable(parts parts.cpp)
target_link_libraries(parts PRIVATE taushim_core benchmark::benchmark_main)

foreach(abi IN LISTS TAUSHIM_ABIS)
  taushim_mpi_program(callcost ABI ${abi} SOURCES callcost.c)
endforeach()
