add_executable(make-traces make_traces.cpp)
target_link_libraries(make-traces PRIVATE core_format)
