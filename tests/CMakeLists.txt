find_package(GTest REQUIRED)
include(GoogleTest)

taushim_headers(tests/unit)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE tests_unit_headers core_runtime_job tools_formats tools_render GTest::gmock GTest::gtest_main)
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
                                              TAU_SAMPLES="${PROJECT_SOURCE_DIR}/../shared/tau-samples")
# This test unwinds its own stack, and must meet the frames of optimised code.
set_source_files_properties(unit/runtime/stacks_test.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
# This test looks up its own source lines.
set_source_files_properties(unit/tools/frames_test.cpp PROPERTIES COMPILE_OPTIONS -g SKIP_UNITY_BUILD_INCLUSION ON)

# scripts/test gives CTest three slots for each core, and one more. A test takes two, or as many as the end of this file says.
# scripts/sanitize gives it one for each core, so there every test takes one.
if(TAUSHIM_SANITIZE)
  set(slots 1)
  set(unit_seconds 900)
else()
  set(slots 2)
  set(unit_seconds 120)
endif()
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${unit_seconds} LABELS unit PROCESSORS ${slots})

# The unit tests that use threads. scripts/sanitize runs them under ThreadSanitizer.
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
  add_test(NAME ${name} COMMAND ${PYTEST} -q -rsR --tb=short -p no:cacheprovider
                                --basetemp ${CMAKE_CURRENT_BINARY_DIR}/${name} ${suite})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 LABELS integration PROCESSORS ${slots} ENVIRONMENT "${environment}")
endforeach()

# Their verdicts or figures need CPUs that are not too busy.
set(quiet_suites test_callers test_every_second test_hot_paths test_inside_libc test_outside_mpi test_surroundings)
# They mostly sleep.
set(sleeping_suites test_stalls test_status test_hangs test_good_neighbour test_shared_file_systems test_intervals)
set(long_suites test_awkward_programs test_bad_ends test_page test_periodic_views test_refusals)
# If another test shared their CPUs, that would be their first finding.
set_tests_properties(test_causes test_devices test_findings test_page_of_a_finding test_run_parts test_tutorial
                     PROPERTIES RUN_SERIAL ON)
# Higher costs start first. Quiet suites would otherwise find no room until the end, and long ones would then run alone.
set_tests_properties(${quiet_suites} PROPERTIES COST 300)
set_tests_properties(${sleeping_suites} PROPERTIES COST 200)
set_tests_properties(${long_suites} PROPERTIES COST 100)
if(NOT TAUSHIM_SANITIZE)
  set_tests_properties(${quiet_suites} PROPERTIES PROCESSORS 3)
  set_tests_properties(${sleeping_suites} PROPERTIES PROCESSORS 1)
endif()

add_subdirectory(fuzz)
