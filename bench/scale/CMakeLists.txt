add_executable(synthesize synthesize.cpp)
target_link_libraries(synthesize PRIVATE core_runtime_job CLI11::CLI11)
