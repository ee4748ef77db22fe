find_package(benchmark REQUIRED)

add_executable(parts parts.cpp)
target_link_libraries(parts PRIVATE core_runtime_record benchmark::benchmark_main)

foreach(abi IN LISTS TAUSHIM_ABIS)
  foreach(probe callcost filecost jobcost observecost patterncost stencil threadcost)
    taushim_mpi_program(${probe} ABI ${abi} SOURCES programs/${probe}.c)
  endforeach()
  target_link_libraries(callcost-${abi} PRIVATE taushim-api)
endforeach()

if(openmpi IN_LIST TAUSHIM_ABIS)
  taushim_mpi_program(alternate ABI openmpi TYPE MODULE SOURCES alternate.c)
  target_compile_options(alternate-openmpi PRIVATE -foptimize-sibling-calls)
endif()

add_subdirectory(merge)

add_subdirectory(scale)
