add_executable(synthesize synthesize.cpp)
target_link_libraries(synthesize PRIVATE taushim_core CLI11::CLI11)
