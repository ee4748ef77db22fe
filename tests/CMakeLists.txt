find_package(GTest REQUIRED)
include(GoogleTest)

taushim_headers(tests/unit)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE tests_unit_headers core_runtime_job tools_formats tools_render GTest::gmock GTest::gtest_main)
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
                                              TAU_SAMPLES="${PROJECT_SOURCE_DIR}/../shared/tau-samples")
# Its frames must be those of optimised code.
set_source_files_properties(unit/runtime/stacks_test.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
# It looks up its own lines.
set_source_files_properties(unit/tools/frames_test.cpp PROPERTIES COMPILE_OPTIONS -g SKIP_UNITY_BUILD_INCLUSION ON)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120 LABELS unit)

# Those with threads, for ThreadSanitizer.
add_executable(thread_tests EXCLUDE_FROM_ALL unit/runtime/collectives_test.cpp unit/runtime/recorder_test.cpp)
target_link_libraries(thread_tests PRIVATE tests_unit_headers core_runtime_job GTest::gmock GTest::gtest_main)
target_compile_options(thread_tests PRIVATE -O0)

# Real jobs under each installed MPI. The Python on PATH may not be the one that has pytest.
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
set(TAUSHIM_OPENMPI5 ${PROJECT_SOURCE_DIR}/build/openmpi5 CACHE PATH "An Open MPI 5 to test with, if there is one")
set(TAUSHIM_MPICH5 ${PROJECT_SOURCE_DIR}/build/mpich5 CACHE PATH "An MPICH 5 to test with, if there is one")
set(environment TEST_BUILD_DIR=${PROJECT_BINARY_DIR} TEST_OPENMPI5=${TAUSHIM_OPENMPI5} TEST_MPICH5=${TAUSHIM_MPICH5}
                PYTHONDONTWRITEBYTECODE=1)
if(TAUSHIM_SANITIZE MATCHES address)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE runtime
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_library(start-sanitizer MODULE start_sanitizer.c)
  target_link_options(start-sanitizer PRIVATE LINKER:-z,initfirst)
  list(APPEND environment TEST_SANITIZER_RUNTIME=${runtime}:$<TARGET_FILE:start-sanitizer>)
endif()
file(GLOB suites CONFIGURE_DEPENDS integration/*/test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_test(NAME ${name} COMMAND ${PYTEST} -q -rs --tb=short -p no:cacheprovider
                                --basetemp ${CMAKE_CURRENT_BINARY_DIR}/${name} ${suite})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 LABELS integration ENVIRONMENT "${environment}")
endforeach()
# It needs both CPUs to itself, or sharing them is the first finding.
set_tests_properties(test_tutorial PROPERTIES RUN_SERIAL ON)
# The longest start first, so that none runs alone at the end.
set_tests_properties(test_refusals test_awkward_programs test_page test_status PROPERTIES COST 100)

add_subdirectory(fuzz)
