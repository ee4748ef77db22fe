configure_file(version.h.in ${PROJECT_BINARY_DIR}/include/taushim/version.h)
foreach(header TAU.h TauGlobal.h TauGlobal.fi)
  configure_file(include/${header} ${PROJECT_BINARY_DIR}/include/${header} COPYONLY)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include)

# Programs link this, so it needs libc alone, whatever the build's type and sanitizers.
add_library(taushim-api SHARED cxx.cpp fortran.c link.c tau.c taug.c)
taushim_headers(api)
target_link_libraries(taushim-api PRIVATE api_headers)
target_include_directories(taushim-api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:include>)
target_compile_definitions(taushim-api INTERFACE PROFILING_ON)
target_compile_options(taushim-api PRIVATE -O2 -Wall -Wextra -fno-semantic-interposition $<$<BOOL:${TAUSHIM_WERROR}>:-Werror>)
target_link_options(taushim-api PRIVATE LINKER:--as-needed LINKER:-Bsymbolic-functions)
set_target_properties(taushim-api PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TAUSHIM_LIB_DIR} UNITY_BUILD OFF)
install(TARGETS taushim-api EXPORT taushim LIBRARY DESTINATION lib)
