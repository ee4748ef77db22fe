configure_file(version.h.in ${PROJECT_BINARY_DIR}/include/taushim/version.h)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include)
