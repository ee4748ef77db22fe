# Defines taushim::api (TAU.h, TauGlobal.h), taushim::ttf (TAU_tf.h), taushim_PRELOAD and taushim_COMMAND.
include("${CMAKE_CURRENT_LIST_DIR}/taushim-targets.cmake")
get_filename_component(taushim_PRELOAD "${CMAKE_CURRENT_LIST_DIR}/../../libtaushim.so" ABSOLUTE)
get_filename_component(taushim_COMMAND "${CMAKE_CURRENT_LIST_DIR}/../../../bin/taushim" ABSOLUTE)
