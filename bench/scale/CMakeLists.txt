taushim_headers(bench/scale)
add_executable(synthesize synthesize.cpp large_verdict.cpp)
target_link_libraries(synthesize PRIVATE bench_scale_headers core_runtime_job CLI11::CLI11)
taushim_optimise_less(synthesize)
