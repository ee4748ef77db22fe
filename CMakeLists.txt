cmake_minimum_required(VERSION 3.25)
project(taushim VERSION 0.1.0 LANGUAGES C CXX ASM)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(BUILD_TESTING "Build the tests and benchmarks" ON)

include(cmake/Conventions.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(core)
add_subdirectory(wrappers)
add_subdirectory(shim)
add_subdirectory(tools)
add_subdirectory(examples)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
