taushim_component(core/base LINKS ${CMAKE_DL_LIBS})
target_include_directories(core_base_headers SYSTEM INTERFACE ${PROTOZERO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
target_link_libraries(core_base_headers INTERFACE taushim_options fmt::fmt-header-only Threads::Threads)

taushim_component(core/settings USES core/base)
taushim_component(core/format USES core/settings LINKS ZLIB::ZLIB)
add_dependencies(core_format taushim_generated)
taushim_component(core/summary USES core/format)

taushim_component(core/runtime/stacks USES core/format)
target_include_directories(core_runtime_stacks SYSTEM PRIVATE ${LIBUNWIND_INCLUDE_DIR})
target_compile_definitions(core_runtime_stacks PRIVATE $<$<BOOL:${TAUSHIM_OWN_LIBUNWIND}>:TAUSHIM_OWN_LIBUNWIND>)
taushim_component(core/runtime/record USES core/runtime/stacks)
taushim_component(core/runtime/helpers USES core/runtime/record core/summary)
# Before glibc 2.34, timers are in librt.
taushim_component(core/runtime/observe USES core/runtime/helpers LINKS rt)
taushim_component(core/runtime/messages USES core/format)
taushim_component(core/runtime/views USES core/runtime/record core/runtime/messages LINKS nlohmann_json::nlohmann_json)
taushim_component(core/runtime/job USES core/runtime/observe core/runtime/views)
taushim_optimise_less(core_settings core_runtime_helpers core_runtime_messages core_runtime_views core_runtime_job)

# These two need the shim, so unlike the folders above they are in no test or benchmark.
taushim_component(core/runtime/heap USES core/base shim)
# Its callers must reach the heap through the loader, where a test can refuse them.
set_source_files_properties(runtime/heap/heap.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
taushim_component(core/runtime/api USES core/runtime/job shim)
set_source_files_properties(runtime/api/libc_stand_ins.cpp PROPERTIES COMPILE_OPTIONS "-fno-exceptions;-fasynchronous-unwind-tables"
                                                                      SKIP_UNITY_BUILD_INCLUSION ON)

# What a rank loads. It is made of the objects, since the symbols of archives are hidden from the back ends.
add_library(taushim-core SHARED)
foreach(folder base settings format summary runtime_stacks runtime_record runtime_helpers runtime_observe runtime_messages
               runtime_views runtime_job runtime_heap runtime_api)
  target_sources(taushim-core PRIVATE $<TARGET_OBJECTS:core_${folder}>)
endforeach()
set_target_properties(taushim-core PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(taushim-core PRIVATE core_base_headers ZLIB::ZLIB ${CMAKE_DL_LIBS} rt taushim
                      INTERFACE core_runtime_api_headers core_runtime_heap_headers)
taushim_private_library(taushim-core ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
