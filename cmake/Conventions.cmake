set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installed one, so every part finds the others by one relative path.
set(TAUSHIM_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(TAUSHIM_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
set(TAUSHIM_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)

# Most of the compile time goes to the headers of fmt and the standard library.
option(CMAKE_UNITY_BUILD "Compile sources in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 36 CACHE STRING "Sources in a batch: more for a quick full build, fewer for quick rebuilds")
# A static library then compiles without waiting for those that it uses.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

option(TAUSHIM_WERROR "Treat compiler warnings as errors" OFF)

add_library(taushim_options INTERFACE)
target_include_directories(taushim_options INTERFACE ${TAUSHIM_GENERATED_DIR})
target_compile_definitions(taushim_options INTERFACE TAUSHIM_VERSION="${PROJECT_VERSION}")
target_compile_options(
  taushim_options
  INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-semantic-interposition -ffunction-sections
            -fdata-sections $<$<BOOL:${TAUSHIM_WERROR}>:-Werror>)

set(TAUSHIM_SANITIZE "" CACHE STRING "Sanitizers for all but the shim, as for -fsanitize=")
if(TAUSHIM_SANITIZE)
  target_compile_options(taushim_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${TAUSHIM_SANITIZE} -fno-sanitize=vptr
                                                   -fno-sanitize-recover=all -O0 -g1>)
  target_link_options(taushim_options INTERFACE $<$<LINK_LANGUAGE:CXX>:-fsanitize=${TAUSHIM_SANITIZE}>)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  # GCC 12 wrongly warns of overlapping copies inside std::string (GCC bug 105329).
  target_compile_options(taushim_options INTERFACE -Wno-restrict)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Otherwise GCC clears a struct of some 100 bytes with `rep stos`, several times slower than libc.
  target_compile_options(taushim_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-mstringop-strategy=libcall>)
endif()

# A library that the shim loads into the application. It carries its own C++ runtime and shows only the
# symbols in `exports`, so that neither side can bind to the other's. It has no search path, since the shim loads each by its
# whole name, and valgrind takes the loader's expansion of $ORIGIN for an error of the program.
function(taushim_private_library target exports)
  set_target_properties(
    ${target}
    PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TAUSHIM_LIB_DIR}/taushim
               SKIP_BUILD_RPATH ON
               LINK_DEPENDS ${exports})
  target_link_options(
    ${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--version-script=${exports}
    LINKER:-z,defs LINKER:-z,now LINKER:-z,nodelete LINKER:--gc-sections LINKER:--as-needed)
  install(TARGETS ${target} LIBRARY DESTINATION lib/taushim)
endfunction()
