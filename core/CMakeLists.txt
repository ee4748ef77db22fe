file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX /core/preloaded/)
add_library(taushim_core_objects OBJECT ${sources})

add_library(taushim_core_headers INTERFACE)
target_include_directories(taushim_core_headers SYSTEM INTERFACE ${PROTOZERO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
target_link_libraries(taushim_core_headers INTERFACE taushim_options fmt::fmt-header-only Threads::Threads)
target_link_libraries(taushim_core_objects PUBLIC taushim_core_headers nlohmann_json::nlohmann_json ZLIB::ZLIB ${CMAKE_DL_LIBS})

# For the tools, tests and benchmarks.
add_library(taushim_core STATIC)
target_link_libraries(taushim_core PUBLIC taushim_core_objects)

# For the back ends and the API. What is in preloaded/ needs the shim.
file(GLOB sources CONFIGURE_DEPENDS preloaded/*.cpp)
add_library(taushim-core SHARED ${sources})
# Its callers must reach the heap through the loader, where a test can refuse them.
set_source_files_properties(preloaded/heap.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(taushim-core PRIVATE taushim_core_objects taushim INTERFACE taushim_core_headers)
taushim_private_library(taushim-core ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
