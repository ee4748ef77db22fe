find_package(pugixml REQUIRED)
option(TAUSHIM_OTF2 "Write OTF2, if its library is found" ON)
if(TAUSHIM_OTF2)
  pkg_check_modules(OTF2 IMPORTED_TARGET GLOBAL otf2>=3.0)
endif()
if(TAUSHIM_OTF2 AND OTF2_FOUND)
  set(otf2_library PkgConfig::OTF2)
  set(unused_otf2_sources absent)
else()
  set(unused_otf2_sources "(archive|definitions|events)")
  taushim_leave_out("converting traces to OTF2" "pkg-config finds no otf2 of version 3 or later, or TAUSHIM_OTF2 is off")
endif()

taushim_component(tools/analysis USES core/summary LINKS PkgConfig::LIBDW ZLIB::ZLIB nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
pkg_check_modules(CAPSTONE IMPORTED_TARGET GLOBAL capstone>=4)
if(CAPSTONE_FOUND)
  target_link_libraries(tools_analysis PRIVATE PkgConfig::CAPSTONE)
  target_compile_definitions(tools_analysis PRIVATE TAUSHIM_CAPSTONE)
else()
  taushim_leave_out("the kinds of sampled instructions" "pkg-config finds no capstone of version 4 or later")
endif()
target_include_directories(tools_analysis SYSTEM PUBLIC ${BOOST_INCLUDE_DIR})

# TAU's records are a component of their own, since the Ttf library needs them and nothing else of the tools.
taushim_component(tools/formats/tau_records USES core/format)
taushim_component(tools/formats USES tools/analysis tools/formats/tau_records LINKS pugixml::pugixml ZLIB::ZLIB ${otf2_library}
                  EXCEPT "/tau_records/|/otf2/${unused_otf2_sources}.cpp$")

include(render/page/embed.cmake)
taushim_component(tools/render USES tools/analysis)
target_link_libraries(tools_render PUBLIC nlohmann_json::nlohmann_json)

taushim_headers(tools/cli tools/formats tools/render)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(taushim-command ${sources})
target_link_libraries(taushim-command PRIVATE tools_cli_headers tools_formats tools_render CLI11::CLI11)
target_link_options(taushim-command PRIVATE LINKER:--gc-sections)
set_target_properties(taushim-command PROPERTIES OUTPUT_NAME taushim RUNTIME_OUTPUT_DIRECTORY ${TAUSHIM_BIN_DIR})
install(TARGETS taushim-command RUNTIME DESTINATION bin)

# taushim-analyze loads the MPI library when it runs, with the module for that library's ABI.
taushim_headers(tools/analyze tools/analysis)
add_executable(taushim-analyze analyze/main.cpp analyze/mpi_team.cpp)
target_link_libraries(taushim-analyze PRIVATE tools_analyze_headers tools_analysis CLI11::CLI11 ${CMAKE_DL_LIBS})
target_link_options(taushim-analyze PRIVATE LINKER:--gc-sections)
# The hot code is in tools_analysis, and optimising CLI11 here would add 15 seconds to the build.
target_compile_options(taushim-analyze PRIVATE -O0)
set_target_properties(taushim-analyze PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TAUSHIM_BIN_DIR})
install(TARGETS taushim-analyze RUNTIME DESTINATION bin)
foreach(abi IN LISTS TAUSHIM_ABIS)
  add_library(analyze-${abi} MODULE analyze/team_calls.c)
  target_include_directories(analyze-${abi} SYSTEM PRIVATE ${${abi}_INCLUDE_DIRS})
  target_link_libraries(analyze-${abi} PRIVATE taushim_options)
  set_target_properties(analyze-${abi} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${TAUSHIM_LIB_DIR}/taushim)
  install(TARGETS analyze-${abi} LIBRARY DESTINATION lib/taushim)
endforeach()

# Reading a large job is mostly small allocations, and glibc's allocator doubles its time.
find_library(MIMALLOC_LIBRARY mimalloc)
if(MIMALLOC_LIBRARY AND NOT TAUSHIM_SANITIZE)
  # libstdc++ comes first for its operator new, which throws when memory runs out. mimalloc's aborts in silence.
  target_link_libraries(taushim-command PRIVATE -lstdc++ ${MIMALLOC_LIBRARY})
elseif(NOT TAUSHIM_SANITIZE)
  taushim_leave_out("a faster allocator for reports of large jobs" "mimalloc was not found")
endif()

# Every job starts taushim-helper, so it is installed beside our libraries and loads few others. It links the C++
# runtime statically, since it inherits the job's LD_LIBRARY_PATH, which may lead to an older one.
add_executable(taushim-helper helper/main.cpp)
target_link_libraries(taushim-helper PRIVATE tools_render)
target_link_options(taushim-helper PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--as-needed)
set_target_properties(taushim-helper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TAUSHIM_LIB_DIR}/taushim)
install(TARGETS taushim-helper RUNTIME DESTINATION lib/taushim)
taushim_optimise_less(taushim-command taushim-helper)
