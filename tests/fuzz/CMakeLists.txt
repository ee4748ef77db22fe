option(TAUSHIM_FUZZ "Build the fuzzers, which need clang; scripts/fuzz does so" OFF)
if(NOT TAUSHIM_FUZZ)
  return()
endif()

# Only the parsers and what they feed, in two batches, so that the build is short.
set(core base/* settings/* summary/* format/* format/folder/* format/trace/*
         format/tau/event_table format/tau/names format/tau/trace_record)
set(tools analysis/run/input_stream
    analysis/trace/event_store analysis/trace/excerpt analysis/trace/progress analysis/trace/requests analysis/trace/spool
    analysis/trace/timeline* formats/tau/profile_conversion formats/tau/parsing formats/tau/*_profile formats/tau/record_merge
    formats/tau/trace_* formats/tau_records/*)
foreach(folder core tools)
  list(TRANSFORM ${folder} REPLACE .+ ${PROJECT_SOURCE_DIR}/${folder}/\\0.cpp)
  file(GLOB ${folder} CONFIGURE_DEPENDS ${${folder}})
endforeach()
list(APPEND tools targets.cpp)

find_package(pugixml REQUIRED)
add_executable(fuzz ${core} ${tools})
add_dependencies(fuzz taushim_generated)
set_target_properties(fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${core} PROPERTIES UNITY_GROUP core)
set_source_files_properties(${tools} PROPERTIES UNITY_GROUP tools)
target_link_libraries(fuzz PRIVATE tests_unit_headers tools_formats_headers ZLIB::ZLIB pugixml::pugixml)
target_compile_definitions(fuzz PRIVATE _GLIBCXX_ASSERTIONS FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
target_compile_options(fuzz PRIVATE ${sanitizers} -gline-tables-only
                                    -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/unguided.txt)
target_link_options(fuzz PRIVATE ${sanitizers} LINKER:--gc-sections)
