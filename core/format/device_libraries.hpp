#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace taushim {

/// Whether a file name such as `libcuda.so.1` is that of a driver or runtime of CUDA, HIP, Level Zero or
/// OpenCL, or of their collectives.
inline bool is_device_library(std::string_view name) {
  constexpr std::array kStarts = {"libcuda.",  "libcudart", "libnvidia-opencl", "libnvidia-ptxjit",
                                  "libnccl",   "libamdhip", "libhsa-runtime",   "libhsakmt",
                                  "libamdocl", "librccl",   "libze_loader",     "libze_intel",
                                  "libigdrcl", "libOpenCL", "libpocl"};
  return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

/// Whether a function is an entry point of CUDA's runtime, which is often linked into the program itself.
inline bool is_device_call(std::string_view name) {
  return name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z';
}

}  // namespace taushim
