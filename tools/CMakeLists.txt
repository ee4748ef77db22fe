# All but the command line, which the unit tests and benchmarks use too.
add_library(taushim_tools STATIC env.cpp launcher.cpp resolver.cpp run.cpp)
target_link_libraries(taushim_tools PUBLIC taushim_core PkgConfig::LIBDW)

add_executable(taushim-command main.cpp)
target_link_libraries(taushim-command PRIVATE taushim_tools CLI11::CLI11)
target_link_options(taushim-command PRIVATE LINKER:--gc-sections)
set_target_properties(taushim-command PROPERTIES OUTPUT_NAME taushim RUNTIME_OUTPUT_DIRECTORY ${TAUSHIM_BIN_DIR})
install(TARGETS taushim-command RUNTIME DESTINATION bin)

add_subdirectory(report)
add_subdirectory(status)
add_subdirectory(trace)
add_subdirectory(watch)
