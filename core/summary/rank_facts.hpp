// What a verdict needs to know about each rank. It is small enough to gather at the end of a job.
#pragma once

#include <array>
#include <cmath>

#include "core/summary/work_kinds.hpp"

namespace taushim {

/// The same number for the same text or site in every process.
std::uint32_t key_of_text(std::string_view text);
std::uint32_t key_of_site(const CallSite& site);
std::uint32_t key_of_path(std::string_view function, const CallPath& path);

/// Memory that rises steadily to the end of the run.
struct MemoryGrowth {
  /// Zero if there is no such growth.
  float bytes_per_second = 0;
  /// When the growth began, in seconds since MPI_Init, and the memory then.
  float began = 0;
  float first_bytes = 0;
};

MemoryGrowth memory_growth_of(const RankData& rank);

/// A few figures of every rank. Times are seconds, and what the run lacks is zero unless noted.
struct RankFacts {
  struct SiteSeconds {
    std::uint32_t site = 0;
    float seconds = 0;
  };
  /// The calls of an MPI function through one path of callers.
  struct Call {
    /// By `key_of_site` and `key_of_path`.
    std::uint32_t site = 0;
    std::uint32_t path = 0;
    float calls = 0;
    float seconds = 0;
    /// The stretches that led up to the calls. Not a number if the run lacks them.
    float stretch = 0;

    [[nodiscard]] float with_stretch() const { return seconds + std::fmax(stretch, 0.0F); }
  };
  static constexpr std::size_t kCalls = 12, kSlices = 32;

  int rank = 0;
  std::int32_t pid = 0;
  /// Keys of `JobSummary::texts`.
  std::uint32_t host = 0;
  std::uint32_t cpus = 0;
  std::uint32_t program = 0;
  /// A key for the communicator that has nearly all of the rank's collectives, or zero.
  std::uint32_t communicator = 0;
  /// The rank that it sends the most messages to, or -1.
  int main_receiver = -1;
  double seconds = 0;
  double mpi = 0;
  float io = 0;
  /// The length of its run, and the CPU time of all its threads. In a part of a run, they are of the whole.
  float whole_seconds = 0;
  float whole_cpu = 0;
  float cpu_wait = 0;
  float observer_cpu = 0;
  float blocked = 0;
  float device_wait = 0;
  /// Includes time inside MPI. NaN if unknown.
  float all_cpu_wait = NAN;
  /// Not a number if unknown.
  float thread_work = NAN;
  float thread_cpu_wait = 0;
  std::uint16_t threads = 1;
  std::uint16_t host_cpus = 0;
  bool uses_tcp = false;
  float megahertz = 0;
  float memory = 0;
  float memory_limit = 0;
  float address_space_limit = 0;
  float address_space_left = 0;
  MemoryGrowth growth;
  /// The rank's costliest sites, in descending order.
  std::array<SiteSeconds, 3> sites{};
  /// Those that take longest together with their stretches, in descending order.
  std::array<Call, kCalls> calls{};
  /// By `WorkKind`. They add up to the time outside MPI.
  std::array<float, kWorkKinds> by_kind{};
  /// The share of work in each equal slice of the rank's run, in 255ths. All are zero without intervals.
  std::array<std::uint8_t, kSlices> slices{};

  /// Fills everything except `sites`, `calls` and `by_kind`.
  static RankFacts of(const RankData& rank, const MetricValues& metrics);

  [[nodiscard]] double outside_mpi() const { return seconds - mpi; }
  /// Seconds outside MPI that were spent computing, asleep or waiting for a device.
  [[nodiscard]] double work() const { return std::max(0.0, outside_mpi() - io - cpu_wait); }
  /// The share of its compute threads' time outside MPI that is work; not a number if unknown.
  [[nodiscard]] double thread_efficiency() const;
  /// As far as the site is among `sites` or `calls`.
  [[nodiscard]] double seconds_at(std::uint32_t site_key) const;
};

/// The file name of its script, or else of its executable.
std::string program_of(const RankData& rank);

/// The CPUs that the rank's compute threads may use, or failing that its affinity at the start.
std::string_view cpus_of(const RankData& rank);

/// CPU seconds of work in one function, by the samples.
struct FunctionTotals {
  double seconds = 0;
  /// The part on the thread that started MPI.
  double main_seconds = 0;
  /// Includes the functions that it calls, but not MPI.
  double inclusive = 0;
  Place hottest;
  double hottest_seconds = 0;

  void merge(const FunctionTotals& other);
};
TAUSHIM_FIELDS(FunctionTotals, seconds, main_seconds, inclusive, hottest, hottest_seconds)

using Functions = std::map<std::string, FunctionTotals>;

/// The files of the rank that spends the most time on files.
struct CostliestFiles {
  int rank = 0;
  double seconds = 0;
  /// In descending order.
  std::vector<FileData> files;
  /// The number of all its files.
  std::size_t count = 0;

  static CostliestFiles of(const RankData& rank, const RankFacts& facts);
};
TAUSHIM_FIELDS(CostliestFiles, rank, seconds, files, count)

/// How the ranks' time was spent as the run went on, summed over them.
struct TimeSeries {
  struct Bin {
    double seconds = 0;
    double mpi = 0;
    double io = 0;
    double cpu_wait = 0;
    double blocked = 0;
    double device_wait = 0;

    void add(const Bin& other, double share = 1);
  };

  double bin_seconds = 0.125;
  /// The size is fixed, but the bins are on the heap since a summary is built on the application's stack.
  std::vector<Bin> bins = std::vector<Bin>(64);

  static TimeSeries of(const RankData& rank);
  void merge(TimeSeries other);

 private:
  void widen_bins();
};
TAUSHIM_FIELDS(TimeSeries, bin_seconds, bins)

}  // namespace taushim
