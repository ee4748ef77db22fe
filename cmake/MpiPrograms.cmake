# An ordinary MPI program, for the examples, benchmarks and tests. It knows nothing of taushim, and lands in
# programs/<abi>/ of the build folder. TYPE may be SHARED or MODULE for a library.
function(taushim_mpi_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "ABI;TYPE" "SOURCES")
  set(target ${name}-${program_ABI})
  if(program_TYPE)
    add_library(${target} ${program_TYPE} ${program_SOURCES})
  else()
    add_executable(${target} ${program_SOURCES})
  endif()
  set(folder ${PROJECT_BINARY_DIR}/programs/${program_ABI})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder}
                                             LIBRARY_OUTPUT_DIRECTORY ${folder} UNITY_BUILD OFF)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_include_directories(${target} SYSTEM PRIVATE ${${program_ABI}_INCLUDE_DIRS})
  # Without tail calls, each MPI call has a line of its own. MPICH's MPI_STATUSES_IGNORE looks like an empty array.
  target_compile_options(${target} PRIVATE -g -O2 -fno-optimize-sibling-calls -Wall -Wextra
                                           $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow -Wno-stringop-overread>
                                           $<$<BOOL:${TAUSHIM_WERROR}>:-Werror>)
  target_link_libraries(${target} PRIVATE ${${program_ABI}_LINK_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS} m)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
endfunction()
