taushim_headers(shim api)

# The shim is linked with an empty library that has libc's name. So it asks for no version of any symbol, and loads under
# every glibc and under musl.
file(CONFIGURE OUTPUT no_symbols.c CONTENT "typedef int nothing;\n")
add_library(libc_by_name SHARED ${CMAKE_CURRENT_BINARY_DIR}/no_symbols.c)
set_target_properties(libc_by_name PROPERTIES NO_SONAME ON SUFFIX .empty)
target_link_options(libc_by_name PRIVATE -nostdlib LINKER:-soname,libc.so.6)

add_library(taushim SHARED api.c dispatch.c entries.S identify.c launcher.c load_hook.c lookup.c modules.c notice.c
                           redirect.c sanitizer.c unseen.c)
add_dependencies(taushim taushim_generated libc_by_name)
target_link_libraries(taushim PRIVATE shim_headers taushim_options)
target_compile_definitions(taushim PRIVATE _GNU_SOURCE)
# Each of these would bring in functions that only glibc has.
target_compile_options(taushim PRIVATE -U_FORTIFY_SOURCE -fno-stack-protector)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(taushim PRIVATE -mno-outline-atomics)
endif()
target_link_options(taushim PRIVATE -nostdlib LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,now
                    LINKER:--no-as-needed $<TARGET_FILE:libc_by_name>)
set_target_properties(taushim PROPERTIES C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${TAUSHIM_LIB_DIR}
                                         LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_source_files_properties(entries.S PROPERTIES OBJECT_DEPENDS ${TAUSHIM_GENERATED_DIR}/entries.inc)
install(TARGETS taushim LIBRARY DESTINATION lib)
