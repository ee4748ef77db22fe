#include "wrappers/job/mpi_metadata.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "wrappers/library.hpp"

namespace taushim {
namespace {

std::string_view thread_level_name(int level) {
  if (level == MPI_THREAD_SINGLE) return "MPI_THREAD_SINGLE";
  if (level == MPI_THREAD_FUNNELED) return "MPI_THREAD_FUNNELED";
  return level == MPI_THREAD_SERIALIZED ? "MPI_THREAD_SERIALIZED" : "MPI_THREAD_MULTIPLE";
}

}  // namespace

Metadata mpi_metadata(bool has_world) {
  Metadata pairs;
  // Larger than the longest string of any MPI library, whichever header we were built with.
  std::string text(16384, '\0');
  int length = 0;
  if (mpi.Get_library_version(text.data(), &length) == MPI_SUCCESS) {
    pairs["MPI Library Version"] =
        trim(replace_all(std::string(split(text.c_str(), '\n').front()), "\t", " "));
  }
  int major = 0, minor = 0;
  if (mpi.Get_version(&major, &minor) == MPI_SUCCESS)
    pairs["MPI Standard Version"] = fmt::format("{}.{}", major, minor);
  if (!has_world) return pairs;
  if (mpi.Get_processor_name(text.data(), &length) == MPI_SUCCESS)
    pairs["MPI Processor Name"] = text.substr(0, text.find('\0'));
  int level = 0;
  if (mpi.Query_thread(&level) == MPI_SUCCESS) pairs["MPI Thread Level"] = thread_level_name(level);
  return pairs;
}

}  // namespace taushim
