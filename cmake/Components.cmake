# Each source folder is a target that can include only its own headers and those of the folders that it uses.
# The source tree is on no include path. Instead each folder has a link to itself in a directory of its own,
# so an include of a folder that it does not use fails to compile.

# Makes the target <folder>_headers, with `/` as `_`. The other arguments are the folders that it uses.
function(taushim_headers folder)
  string(REPLACE / _ name ${folder})
  set(root ${PROJECT_BINARY_DIR}/headers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  add_library(${name}_headers INTERFACE)
  target_include_directories(${name}_headers INTERFACE ${root})
  foreach(used IN LISTS ARGN)
    string(REPLACE / _ used ${used})
    # This also rules out a cycle, since a folder can use only those that are declared before it.
    if(NOT TARGET ${used}_headers)
      message(FATAL_ERROR "${folder} uses ${used}, which is not declared before it")
    endif()
    target_link_libraries(${name}_headers INTERFACE ${used}_headers)
  endforeach()
endfunction()

# For targets that run once or seldom, and whose optimisation would only lengthen the build.
function(taushim_optimise_less)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()

# Calls taushim_headers, and builds a static library of the sources under the folder, except EXCEPT's matches.
function(taushim_component folder)
  cmake_parse_arguments(PARSE_ARGV 1 component "" "EXCEPT" "USES;LINKS")
  taushim_headers(${folder} ${component_USES})
  string(REPLACE / _ name ${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  if(component_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${component_EXCEPT})
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${name}_headers PRIVATE ${component_LINKS})
  foreach(used IN LISTS component_USES)
    string(REPLACE / _ used ${used})
    if(TARGET ${used})
      target_link_libraries(${name} PUBLIC ${used})
    endif()
  endforeach()
endfunction()
