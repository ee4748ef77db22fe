#pragma once

#include <array>
#include <vector>

#include "core/summary/path_index.hpp"

namespace taushim {

/// What a rank's time at a place went to. `outside_run` is the time before MPI_Init and after MPI_Finalize.
enum class TimePart : std::uint8_t { computing, sleep, kernel, files, mpi, cpu_wait, outside_run, device };
constexpr std::array<std::string_view, 8> kTimePartNames = {
    "computing", "sleep", "kernel", "files", "mpi", "cpu_wait", "outside_run", "device_wait"};

/// Some of a rank's time outside MPI, at one node of a `PathIndex`. Node 0 means that it has no known place.
struct TimePiece {
  std::uint32_t node = 0;
  TimePart part = TimePart::computing;
  /// The system call or the like. It refers to the rank's data.
  std::string_view what;
  double seconds = 0;
};

/// Divides all of a rank's run outside MPI. Call `paths.begin_rank` for this rank first.
std::vector<TimePiece> time_pieces_of(const RankData& rank, const MetricValues& values, PathIndex& paths);

}  // namespace taushim
