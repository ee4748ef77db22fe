find_package(benchmark REQUIRED)

add_executable(parts parts.cpp)
target_link_libraries(parts PRIVATE core_runtime_record benchmark::benchmark_main)

foreach(abi IN LISTS TAUSHIM_ABIS)
  foreach(probe callcost filecost jobcost observecost paired patterncost stencil threadcost)
    taushim_mpi_program(${probe} ABI ${abi} SOURCES programs/${probe}.c)
  endforeach()
  target_link_libraries(callcost-${abi} PRIVATE taushim-api)
  target_link_libraries(paired-${abi} PRIVATE ${CMAKE_DL_LIBS})
  taushim_mpi_program(alternate ABI ${abi} TYPE MODULE SOURCES alternate.c)
  target_compile_options(alternate-${abi} PRIVATE -foptimize-sibling-calls)
endforeach()

add_subdirectory(merge)

add_subdirectory(scale)
