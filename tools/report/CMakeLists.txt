find_package(pugixml REQUIRED)

# The HTML report is one file, so its style and script are built into the command.
set(scripts elements.js tables.js charts.js traffic.js views.js flame.js main.js)
set(script "")
foreach(name IN LISTS scripts)
  file(READ page/${name} text)
  string(APPEND script "${text}")
endforeach()
file(READ page/page.css style)
file(READ page/page.html page)
string(CONFIGURE "${page}" page @ONLY)
configure_file(page/page_template.hpp.in ${TAUSHIM_GENERATED_DIR}/page_template.hpp @ONLY)
list(TRANSFORM scripts PREPEND page/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.html page/page.css ${scripts})

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
list(FILTER sources EXCLUDE REGEX /commands.cpp$)
target_sources(taushim_tools PRIVATE ${sources})
target_link_libraries(taushim_tools PRIVATE pugixml::pugixml)
target_sources(taushim-command PRIVATE commands.cpp)

# Reading a large job is mostly small allocations, and glibc's allocator doubles its time.
find_library(MIMALLOC_LIBRARY mimalloc)
if(MIMALLOC_LIBRARY AND NOT TAUSHIM_SANITIZE)
  target_link_libraries(taushim-command PRIVATE ${MIMALLOC_LIBRARY})
endif()
