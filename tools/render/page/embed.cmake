# The HTML report is one file, so its style and script are built into the command.
set(scripts elements.js numbers.js table.js charts.js cursor.js window.js budget.js findings.js timeline.js zoom.js ranks.js
            tables.js callers.js traffic.js views.js flame.js metadata.js main.js)
set(script "")
foreach(name IN LISTS scripts)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} text)
  string(APPEND script "${text}")
endforeach()
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css style)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/page_template.hpp.in ${TAUSHIM_GENERATED_DIR}/page_template.hpp @ONLY)
list(TRANSFORM scripts PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${CMAKE_CURRENT_LIST_DIR}/page.html ${CMAKE_CURRENT_LIST_DIR}/page.css ${scripts})
