// Writes the run of a job that never ran, of any size: a stencil code on a periodic grid of ranks, 16 to a
// host. One host takes 1.6 times as long for the same work, so the right report is known.
#include <CLI/CLI.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "bench/scale/large_verdict.hpp"
#include "core/base/guest.hpp"
#include "core/base/output.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/format/metrics.hpp"
#include "core/format/rank_file.hpp"
#include "core/format/record_bytes.hpp"
#include "core/settings/settings.hpp"

namespace taushim {
namespace {

using format::Channel;

constexpr int kRanksPerHost = 16;
constexpr std::uint64_t kSteps = 5000;
constexpr double kRunSeconds = 120;
constexpr double kUsualCompute = 64;
constexpr double kSlowCompute = 1.6 * kUsualCompute;
constexpr Ticks kInitEnd = 1'000'000'000;
constexpr double kSampleSeconds = 0.01;
// The slow host is as quick as the others in the first quarter of the run, which they all spend alike.
constexpr int kIntervals = 48;
constexpr int kEvenIntervals = kIntervals / 4;
// Each rank writes a checkpoint in this interval.
constexpr int kCheckpointInterval = 30;
constexpr double kCheckpointSeconds = 0.8;
constexpr double kIceShare = 0.1;
constexpr double kMemoryBytes = 1.5e9;

enum Call : std::uint32_t { allreduce, irecv, isend, waitall, bcast };
constexpr std::array kCallNames = {"MPI_Allreduce", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Bcast"};

struct Job {
  int ranks = 4096;
  std::uint32_t sites = 200;
  /// Adds what a default run observes, a timer, an event and periodic views.
  bool everything = false;

  [[nodiscard]] int slow_host() const { return ranks * 2 / 3 / kRanksPerHost; }
  [[nodiscard]] bool is_slow(int rank) const { return rank / kRanksPerHost == slow_host(); }
};

Ticks ticks_of(double seconds) { return static_cast<Ticks>(seconds * 1e9); }

Frame address_at(std::uint64_t number) {
  return {"/opt/models/ocean/4.2/bin/ocean", "4f1c2a9be07d35d8c6a1f0e2b7d94c83a5e6f701",
          0x10000 + 64 * number};
}

// The sampled functions have the addresses after the sites'.
constexpr std::array kSampled = {"main",           "time_step", "advect",      "diffuse",
                                 "solve_pressure", "sea_ice",   "flux_limiter"};

SymbolTable symbols_of(const Job& job) {
  constexpr std::array kFields = {"tracer", "momentum", "salinity", "density", "height", "ice"};
  SymbolTable symbols = {{address_at(0), {"solve_pressure", "src/solver.c", 88}}};
  for (std::uint32_t site = 1; site < job.sites; ++site) {
    const char* const field = kFields.at(site / 5 % kFields.size());
    symbols[address_at(site)] = {fmt::format("exchange_{}", field), fmt::format("src/{}.c", field),
                                 10 + 3 * site};
  }
  for (std::uint32_t i = 0; i < kSampled.size(); ++i) {
    symbols[address_at(job.sites + i)] = {kSampled.at(i), "src/dynamics.c", 40 + 57 * i};
  }
  return symbols;
}

Metadata shared_metadata() {
  Metadata pairs = {
      {"Executable", address_at(0).module}, {"UTC Time", "2025-03-04T05:06:07Z"}, {"OS Name", "Linux"}};
  // As many as a real run has.
  for (const Setting& setting : setting_table()) pairs.emplace(setting.name, setting.show(Settings()));
  for (int i = 0; i < 25; ++i) pairs[fmt::format("Model Option {}", i)] = "a value of the usual length";
  return pairs;
}

class RankWriter {
 public:
  RankWriter(const Job& job, int rank) : job_(job), rank_(rank), random_(static_cast<std::uint32_t>(rank)) {}

  std::string write() {
    add(format::Header{.magic = format::kMagic,
                       .version = format::kVersion,
                       .byte_order = format::kByteOrderMark,
                       .flags = format::finalized,
                       .rank = rank_,
                       .world_size = job_.ranks,
                       .init_end = kInitEnd,
                       .finalize_begin = kInitEnd + ticks_of(kRunSeconds),
                       .sample_period_ns = job_.everything ? ticks_of(kSampleSeconds) : 0});
    block_ += format::encode(format::Thread{.start = 1, .end = kInitEnd + ticks_of(kRunSeconds)});
    block_ += format::encode(format::Module{}, address_at(0).module, address_at(0).build_id);
    for (std::uint32_t id = 0; id < kCallNames.size(); ++id)
      block_ += format::encode(format::Timer{.id = id}, kCallNames.at(id), "MPI");
    const double compute =
        (job_.is_slow(rank_) ? kSlowCompute
                             : kUsualCompute * (1 + 0.06 * std::sin(9.0 * rank_ / job_.ranks))) *
        jitter(0.02);
    double in_mpi = 0;
    for (std::uint32_t site = 1; site < job_.sites; ++site) in_mpi += add_ordinary_site(site);
    add_site(0, allreduce, kRunSeconds - compute - in_mpi);
    add_sizes({Channel::bulk_sent, Channel::bulk_received, Channel::tau_collective}, 8);
    if (job_.everything) {
      add_callers();
      add_intervals(compute, in_mpi);
      add_application(compute - kCheckpointSeconds);
    }
    const std::uint64_t used = block_.size();
    block_.replace(offsetof(format::Header, used), sizeof used, format::bytes_of(used));
    return seal(block_, own_facts(), 0);
  }

 private:
  void add(const format::Header& header) { block_ += format::bytes_of(header); }

  double jitter(double share) { return 1 + share * (static_cast<double>(random_() % 2001) / 1000 - 1); }

  static std::string frames_at(std::initializer_list<std::uint32_t> numbers) {
    std::string bytes;
    for (const std::uint32_t number : numbers)
      bytes += format::bytes_of(format::Frame{.offset = address_at(number).offset});
    return bytes;
  }

  void add_site(std::uint32_t address, std::uint32_t timer, double seconds) {
    const Ticks total = ticks_of(seconds);
    block_ += format::encode(format::Site{.calls = kSteps,
                                          .total = total,
                                          .shortest = total / kSteps / 3,
                                          .longest = total / kSteps * 4,
                                          .id = ++sites_,
                                          .timer = timer,
                                          .frames = 1},
                             frames_at({address}));
    site_seconds_.push_back(seconds);
  }

  // `main` calls `time_step`, which makes the calls of every site. The last site's come from `sea_ice` too.
  void add_callers() {
    enum Id : std::uint32_t { main = 1, time_step, sea_ice };
    const auto add_caller = [&](Id id, std::uint32_t parent, std::uint32_t function) {
      block_ += format::encode(format::Caller{
          .id = id, .parent = parent, .frame = {.offset = address_at(job_.sites + function).offset}});
    };
    add_caller(main, 0, 0);
    add_caller(time_step, main, 1);
    add_caller(sea_ice, time_step, 5);
    for (std::uint32_t site = 1; site <= sites_; ++site) {
      const Ticks total = ticks_of(site_seconds_[site - 1]);
      const format::Path::Tally ice =
          site == sites_ ? format::Path::Tally{kSteps / 5, total / 5} : format::Path::Tally{};
      block_ += format::encode(
          format::Path{.site = site, .callers = time_step, .exact = {kSteps - ice.calls, total - ice.ticks}});
      if (ice.calls != 0)
        block_ += format::encode(format::Path{.site = site, .callers = sea_ice, .exact = ice});
    }
  }

  void add_intervals(double outside_mpi, double in_ordinary_sites) {
    const std::array<std::pair<const Metric&, double>, 9> all = {
        {{metrics::kMpiSeconds, NAN},
         {metrics::kComputeSeconds, NAN},
         {metrics::kIoSeconds, kCheckpointSeconds},
         {metrics::kMemoryBytes, kMemoryBytes},
         {metrics::kCpuWaitSeconds, 0},
         {metrics::kBlockedSeconds, 0},
         {metrics::kPeakMemoryBytes, kMemoryBytes},
         {metrics::kCpuSeconds, kRunSeconds - kCheckpointSeconds},
         {metrics::kComputeThreads, 1}}};
    for (std::uint32_t id = 0; const auto& [metric, value] : all)
      block_ += format::encode(
          format::Metric{.id = id++, .unit = metric.unit, .combine = metric.combine, .value = value},
          metric.name, "");
    format::File file{.ticks = ticks_of(kCheckpointSeconds), .bytes_written = 400'000'000};
    std::ranges::copy(std::string_view("restart/ocean.nc"), file.path.begin());
    block_ += format::encode(file);

    constexpr double kLength = kRunSeconds / kIntervals;
    const double early = kSlowCompute / kIntervals * jitter(0.01);
    const double late = (outside_mpi - kEvenIntervals * early) / (kIntervals - kEvenIntervals);
    for (int i = 0; i < kIntervals; ++i) {
      const double outside = i < kEvenIntervals ? early : late,
                   io = i == kCheckpointInterval ? kCheckpointSeconds : 0;
      format::Interval interval{.start = kInitEnd + ticks_of(i * kLength),
                                .end = kInitEnd + ticks_of((i + 1) * kLength),
                                .metrics = 4};
      interval.sites[0] = {sites_, static_cast<float>(kLength - outside - in_ordinary_sites / kIntervals)};
      for (std::uint32_t site = 1; site < std::min<std::size_t>(sites_, interval.sites.size()); ++site)
        interval.sites.at(site) = {site, static_cast<float>(site_seconds_[site - 1] / kIntervals)};
      // The ice forms in the last quarter.
      if (i >= kIntervals - kEvenIntervals) {
        const double ice = kIceShare * (outside_mpi - kCheckpointSeconds) / kEvenIntervals;
        interval.frames[0] = {{.offset = address_at(job_.sites + 5).offset},
                              static_cast<std::uint64_t>(ice / kSampleSeconds)};
      }
      const std::array<format::Interval::Value, 4> values = {
          {{0, 0, kLength - outside}, {1, 0, outside - io}, {2, 0, io}, {3, 0, kMemoryBytes}}};
      block_ += format::encode(interval, format::bytes_of(values));
    }
  }

  static format::Moments every_step(std::uint64_t bytes) {
    return {kSteps, kSteps * bytes, bytes, bytes, format::Wide{bytes} * bytes * kSteps};
  }

  void add_sizes(std::initializer_list<Channel> channels, std::uint64_t bytes) {
    for (const Channel channel : channels) {
      format::Sizes sizes{.site = sites_, .channel = channel, .bytes = every_step(bytes)};
      sizes.histogram.at(format::bucket_of(bytes)) = kSteps;
      block_ += format::encode(sizes);
    }
  }

  double add_ordinary_site(std::uint32_t site) {
    constexpr std::array kCycle = {irecv, isend, irecv,   isend,     waitall,
                                   irecv, isend, waitall, allreduce, bcast};
    const Call call = kCycle.at((site - 1) % kCycle.size());
    const double weight = call == irecv || call == isend ? 3 : 12.0 + site * 7 % 11;
    const double seconds = weight / job_.sites * jitter(0.1);
    const std::uint64_t bytes = std::uint64_t{600} << (site * site % 9);
    add_site(site, call, seconds);
    if (call == allreduce || call == bcast) {
      add_sizes({Channel::bulk_sent, Channel::bulk_received, Channel::tau_collective}, bytes / 64);
    } else {
      add_sizes({call == isend   ? Channel::message_sent
                 : call == irecv ? Channel::message_received
                                 : Channel::received_in_wait},
                bytes);
    }
    if (call == isend)
      block_ +=
          format::encode(format::Peer{.site = sites_, .rank = next_neighbour(), .bytes = every_step(bytes)});
    return seconds;
  }

  int next_neighbour() {
    const auto side = static_cast<int>(std::lround(std::cbrt(job_.ranks)));
    const std::array strides = {1, -1, side, -side, side * side, -side * side};
    return ((rank_ + strides.at(sends_++ % strides.size())) % job_.ranks + job_.ranks) % job_.ranks;
  }

  void add_samples(std::initializer_list<std::uint32_t> frames, double seconds, std::uint32_t site = 0) {
    const auto count = static_cast<std::uint64_t>(std::lround(seconds / kSampleSeconds));
    if (count == 0) return;
    block_ += format::encode(
        format::Samples{.site = site, .count = count, .frames = static_cast<std::uint32_t>(frames.size())},
        frames_at(frames));
  }

  void add_application(double compute) {
    const std::uint32_t main = job_.sites;
    const double ice = kIceShare * compute;
    add_samples({0, main + 1, main}, kRunSeconds - compute - 10, sites_);
    add_samples({main + 2, main + 1, main}, 0.3 * (compute - ice));
    add_samples({main + 6, main + 2, main + 1, main}, 0.15 * (compute - ice));
    add_samples({main + 3, main + 1, main}, 0.2 * (compute - ice));
    add_samples({main + 4, main + 1, main}, 0.35 * (compute - ice));
    add_samples({main + 5, main + 1, main}, ice);
    block_ += format::encode(format::Timer{.id = format::kFirstApplicationTimer}, "dynamics", "TAU_USER");
    add_site(main + 1, format::kFirstApplicationTimer, compute);
    block_ += format::encode(format::Event{.count = kSteps, .sum = 31.5 * kSteps, .least = 12, .most = 58},
                             "solver iterations", "");
  }

  [[nodiscard]] RankData own_facts() const {
    RankData facts{.inherits_metadata = rank_ != 0};
    if (rank_ == 0) {
      facts.symbols = symbols_of(job_);
      facts.metadata = shared_metadata();
      for (const auto& [key, value] : facts.metadata) facts.shared_keys.insert(key);
    }
    const std::string host = fmt::format("node{:04}", rank_ / kRanksPerHost);
    for (const char* key : {"Hostname", "Node Name", "MPI Processor Name"}) facts.metadata[key] = host;
    for (const char* key : {"pid", "tid"}) facts.metadata[key] = std::to_string(40000 + rank_);
    for (const char* key : {"Starting Timestamp", "Timestamp", "Ending Timestamp"})
      facts.metadata[key] = std::to_string(1741064767000000 + rank_);
    facts.metadata["CPUs Allowed List"] = std::to_string(rank_ % kRanksPerHost);
    facts.metadata["CPU MHz"] = job_.is_slow(rank_) ? "1500.000" : "2400.000";
    return facts;
  }

  const Job& job_;
  int rank_;
  std::mt19937 random_;
  std::string block_;
  std::uint32_t sites_ = 0;
  std::vector<double> site_seconds_;
  std::size_t sends_ = 0;
};

// The slow host falls further behind as the run goes on.
void write_views(const Job& job, const Path& run) {
  constexpr int kRounds = 24;
  FileOutput out(run / "views.jsonl");
  for (int round = 1; round <= kRounds; ++round) {
    const double progress = static_cast<double>(round) / kRounds;
    const double seconds = progress * kRunSeconds;
    const double share = 0.6 * progress + 0.4 * progress * progress;
    for (const std::string_view view : {"mpi", "compute"}) {
      nlohmann::json line = {{"round", round}, {"seconds", seconds}, {"view", view}};
      for (int rank = 0; rank < job.ranks; ++rank) {
        const double compute =
            job.is_slow(rank) ? kSlowCompute * progress : kUsualCompute * (2 * progress - share);
        line["ranks"].push_back(rank);
        line["values"].push_back(std::round(1e6 * (view == "mpi" ? seconds - compute : compute)));
      }
      out.print("{}\n", line.dump());
    }
  }
  out.finish();
}

void write_run(const Job& job, const Path& run) {
  if (std::filesystem::exists(layout::data_folder(run)))
    throw std::runtime_error(run.native() + " already holds a run");
  make_folders(layout::data_folder(run));
  write_file(layout::launch_file(run), "synthetic\n0\n");
  for (int rank = 0; rank < job.ranks; ++rank)
    write_file(layout::final_file(run, rank, rank), RankWriter(job, rank).write());
  if (job.everything) write_views(job, run);
}

}  // namespace
}  // namespace taushim

int main(int argc, char** argv) {
  taushim::Job job;
  std::string folder;
  CLI::App app("Writes a synthetic run.");
  app.add_option("FOLDER", folder)->required();
  app.add_option("--ranks", job.ranks)->check(CLI::Range(1, 1'000'000))->capture_default_str();
  app.add_option("--sites", job.sites)->check(CLI::Range(1, 100'000))->capture_default_str();
  app.add_flag("--everything", job.everything,
               "Add samples, callers, metrics, intervals, a timer, an event and periodic views");
  int large = 0;
  app.add_option("--time-verdict", large, "Then time the end of a job of so many ranks or more");
  CLI11_PARSE(app, argc, argv);
  try {
    taushim::write_run(job, folder);
    if (large > 0) taushim::time_large_verdict(folder, large);
  } catch (const std::exception& error) {
    taushim::say(error.what());
    return 1;
  }
}
