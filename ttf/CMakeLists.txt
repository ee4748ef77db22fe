taushim_headers(ttf)
add_library(taushim-ttf SHARED reader.cpp writer.cpp)
target_include_directories(taushim-ttf PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:include>)
target_link_libraries(taushim-ttf PRIVATE ttf_headers tools_formats_tau_records)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(taushim-ttf PRIVATE LINKER:--version-script=${exports} LINKER:-z,defs LINKER:--gc-sections
                    LINKER:--as-needed)
set_target_properties(taushim-ttf PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TAUSHIM_LIB_DIR} LINK_DEPENDS ${exports})
install(TARGETS taushim-ttf EXPORT taushim LIBRARY DESTINATION lib)

foreach(header TAU_tf.h TAU_tf_writer.h Profile/tau_types.h)
  configure_file(include/${header} ${PROJECT_BINARY_DIR}/include/${header} COPYONLY)
endforeach()
