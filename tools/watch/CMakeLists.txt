target_sources(taushim_tools PRIVATE watch.cpp)
target_sources(taushim-command PRIVATE commands.cpp)
