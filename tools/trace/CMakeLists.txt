file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /commands.cpp$)
target_sources(taushim_tools PRIVATE ${sources})
target_sources(taushim-command PRIVATE commands.cpp)
