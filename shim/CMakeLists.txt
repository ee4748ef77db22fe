taushim_headers(shim api)
add_library(taushim SHARED api.c dispatch.c entries.S identify.c launcher.c libc_calls.c lookup.c notice.c sanitizer.c unseen.c)
add_dependencies(taushim taushim_generated)
target_link_libraries(taushim PRIVATE shim_headers taushim_options ${CMAKE_DL_LIBS})
target_compile_definitions(taushim PRIVATE _GNU_SOURCE)
# dlsym(RTLD_NEXT) goes by the return address, which must be in the shim.
set_source_files_properties(lookup.c sanitizer.c PROPERTIES COMPILE_OPTIONS -fno-optimize-sibling-calls SKIP_UNITY_BUILD_INCLUSION ON)
# It defines names that the other files call.
set_source_files_properties(libc_calls.c PROPERTIES COMPILE_OPTIONS -U_FORTIFY_SOURCE SKIP_UNITY_BUILD_INCLUSION ON)
target_link_options(taushim PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs
                    LINKER:-z,now LINKER:--as-needed)
set_target_properties(taushim PROPERTIES C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${TAUSHIM_LIB_DIR})
set_source_files_properties(entries.S PROPERTIES OBJECT_DEPENDS ${TAUSHIM_GENERATED_DIR}/entries.inc)
install(TARGETS taushim LIBRARY DESTINATION lib)
