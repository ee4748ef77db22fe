# These frames lie between the application and its callbacks; call.hpp says why they have no exception tables.
set_source_files_properties(${generated_wrappers} entry_points.cpp PROPERTIES COMPILE_OPTIONS
                                                                              "-fno-exceptions;-fasynchronous-unwind-tables")

taushim_headers(wrappers)
set_source_files_properties(${generated_wrappers} PROPERTIES GENERATED ON)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
foreach(abi IN LISTS TAUSHIM_BACK_ENDS)
  add_library(taushim-${abi} MODULE ${generated_wrappers} ${PROJECT_SOURCE_DIR}/core/runtime/heap/language_support.cpp ${sources})
  add_dependencies(taushim-${abi} taushim_generated)
  target_include_directories(taushim-${abi} SYSTEM PRIVATE ${${abi}_INCLUDE_DIRS})
  target_compile_definitions(taushim-${abi} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX TAUSHIM_ABI_HEADER="wrappers/abi/${abi}.hpp")
  # Packing neighbouring fields into vectors costs more than storing them.
  target_compile_options(taushim-${abi} PRIVATE -fno-plt $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
  target_link_libraries(taushim-${abi} PRIVATE wrappers_headers taushim-core taushim)
  set_target_properties(taushim-${abi} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  taushim_private_library(taushim-${abi} ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endforeach()
