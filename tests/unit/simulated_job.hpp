#pragma once

#include <algorithm>
#include <bit>
#include <random>

#include "core/format/rank_data.hpp"
#include "tests/unit/made_up_traces.hpp"

namespace taushim {

/// Plays a program on any number of ranks, each with its own clock, and records what a real run would: a
/// profile, samples and a trace. All ranks take each step together, and messages cost a latency and a
/// bandwidth with noise.
class SimulatedJob {
 public:
  /// What lies between the program and MPI.
  enum class Layer : std::uint8_t { none, library, python };
  enum class Doing : std::uint8_t { work, file_io, cpu_wait };
  using Seconds = std::function<double(int rank)>;

  SimulatedJob(int size, Layer layer, std::uint32_t seed)
      : random(seed), layer_(layer), ranks_(size), clocks_(size, 1), events_(size) {
    trace_.communicators.push_back({format::kWorldKey, {{0, 1, size}}, {}});
    for (int rank = 0; rank < size; ++rank) {
      ranks_[rank] = {.rank = rank,
                      .world_size = size,
                      .finalized = true,
                      .init_end = ticks(1),
                      .threads = {{}},
                      .sample_seconds = 0.01,
                      .cpus = std::to_string(rank % ranks_per_host()),
                      .metadata = {{"Hostname", host_of(rank)}, {"Executable", "app"}}};
      for (const Metric* metric :
           {&metrics::kIoSeconds, &metrics::kCpuWaitSeconds, &metrics::kBlockedSeconds})
        add(rank, *metric, 0);
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(ranks_.size()); }
  [[nodiscard]] int ranks_per_host() const { return std::clamp(size() / 4, 2, 16); }
  [[nodiscard]] std::string host_of(int rank) const { return fmt::format("node{}", rank / ranks_per_host()); }
  RankData& operator[](int rank) { return ranks_.at(rank); }
  static Ticks ticks(double seconds) { return static_cast<Ticks>(std::llround(seconds * 1e9)); }

  void add(int rank, const Metric& metric, double value) {
    ranks_[rank].recorded_metrics.try_emplace(std::string(metric.name), metric.with(0)).first->second.value +=
        value;
  }

  /// Time outside MPI in `step`, at a line of it. Now and then the system takes a rank's CPU for a moment.
  void spend(std::uint32_t line, const Seconds& seconds_of, Doing doing = Doing::work) {
    for (int rank = 0; rank < size(); ++rank) {
      const double seconds = seconds_of(rank) * std::exp(std::normal_distribution(0.0, noise)(random));
      const double hiccup = random() % 500 == 0 ? seconds / 10 : 0;
      clocks_[rank] += seconds + hiccup;
      add(rank, metrics::kCpuWaitSeconds, hiccup + (doing == Doing::cpu_wait ? seconds : 0));
      if (doing == Doing::work) work_[{rank, line}] += seconds;
      if (doing != Doing::file_io || seconds == 0) continue;
      add(rank, metrics::kIoSeconds, seconds);
      ranks_[rank].callers.push_back({0, own_frame(line)});
      ranks_[rank].file_paths.push_back(
          {static_cast<std::uint32_t>(ranks_[rank].callers.size()), 1, ticks(seconds)});
    }
  }

  /// A call that ends once all ranks have entered it. Only for MPI_Allreduce does the trace record a
  /// collective.
  void meet(const std::string& function, std::uint32_t line, std::uint64_t bytes = 8) {
    const double last = *std::ranges::max_element(clocks_);
    const std::vector<trace::Event> details(function == "MPI_Allreduce" ? 1 : 0,
                                            {.kind = trace::Kind::collective_begin, .communicator = 1});
    for (int rank = 0; rank < size(); ++rank)
      call(rank, function, line, last + static_cast<double>(std::bit_width(ranks_.size())) * transfer(bytes),
           details, format::Channel::bulk_sent, bytes);
  }

  /// Each rank waits for all others, through rounds of messages to ever more distant ranks.
  void exchange(bool is_blocking, std::uint32_t line, std::uint64_t bytes = 4096) {
    for (int step = 1; step < size(); step *= 2) {
      const std::vector<double> sent = clocks_;
      for (int rank = 0; rank < size(); ++rank) {
        const int to = (rank + step) % size(), from = (rank - step + size()) % size();
        const double end = std::max(sent[rank], sent[from]) + transfer(bytes);
        if (is_blocking) {
          call(rank, "MPI_Sendrecv", line, end,
               {message(trace::Kind::send, to), message(trace::Kind::receive, from)},
               format::Channel::message_sent, bytes, to);
          continue;
        }
        call(rank, "MPI_Irecv", line - 2, clocks_[rank] + 1e-7,
             {message(trace::Kind::receive_posted, from, 1)}, format::Channel::message_received, bytes);
        call(rank, "MPI_Isend", line - 1, clocks_[rank] + 1e-7, {message(trace::Kind::send, to, 2)},
             format::Channel::message_sent, bytes, to);
        call(rank, "MPI_Waitall", line, end,
             {message(trace::Kind::receive, from, 1), message(trace::Kind::completed, to, 2)});
      }
    }
  }

  /// One message. A large one holds its sender until the receiver has come.
  void pass(int from, int to, std::uint32_t send_line, std::uint32_t receive_line, std::uint64_t bytes) {
    const double end = std::max(clocks_[from], clocks_[to]) + transfer(bytes);
    call(from, "MPI_Send", send_line, bytes > 65536 ? end : clocks_[from] + 1e-6,
         {message(trace::Kind::send, to)}, format::Channel::message_sent, bytes, to);
    call(to, "MPI_Recv", receive_line, end, {message(trace::Kind::receive, from)},
         format::Channel::message_received, bytes);
  }

  /// Many calls in a row that wait for nobody. The trace has them as one.
  SiteData& repeat(int rank, const std::string& function, std::uint32_t line, std::uint64_t calls,
                   double seconds, std::uint64_t bytes) {
    return call(rank, function, line, clocks_[rank] + seconds, {}, format::Channel::bulk_sent, bytes, -1,
                calls);
  }

  [[nodiscard]] double clock_of(int rank) const { return clocks_[rank]; }
  [[nodiscard]] double seconds() const { return *std::ranges::max_element(clocks_) - 1; }

  /// Call this once, after the program's last step.
  const std::vector<RankData>& finish() {
    for (const auto& [where, seconds] : work_)
      ranks_[where.first].samples.push_back(
          {.count = static_cast<std::uint64_t>(seconds / 0.01), .frames = {own_frame(where.second)}});
    for (RankData& rank : ranks_) {
      rank.measured = ticks(clocks_[rank.rank] - 1);
      trace_.processes[rank.rank];
      trace_.locations.push_back(
          {.rank = rank.rank, .events = std::make_unique<trace::ListCursor>(std::move(events_[rank.rank]))});
    }
    return ranks_;
  }
  [[nodiscard]] const trace::Trace& trace() const { return trace_; }

  std::mt19937 random;
  /// The spread of each stretch of work, as a share of it.
  double noise = 0;
  SymbolTable symbols;

 private:
  static trace::Event message(trace::Kind kind, int peer, std::uint64_t request = 0) {
    return {.kind = kind, .peer = peer, .communicator = 1, .request = request};
  }

  double transfer(std::uint64_t bytes) {
    return (2e-6 + static_cast<double>(bytes) / 5e9) * std::uniform_real_distribution(1.0, 1.5)(random);
  }

  Frame own_frame(std::uint32_t line) {
    if (layer_ == Layer::python) return Frame::interpreted("app.py", "step", line);
    Frame frame{"app", "", line};
    symbols[frame] = {{"step", "/src/app.f90", line}};
    return frame;
  }

  std::pair<SiteData&, std::uint32_t> site_for(int rank, const std::string& function, std::uint32_t line) {
    RankData& data = ranks_[rank];
    const auto [known, is_new] =
        site_ids_.try_emplace({rank, line}, static_cast<std::uint32_t>(data.sites.size() + 1));
    SiteData& site = data.sites[known->second];
    if (is_new) {
      site = {.timer = function, .frames = {own_frame(line)}, .shortest = UINT64_MAX};
      if (layer_ == Layer::library) {
        data.callers.push_back({0, std::exchange(site.frames[0], {"liblayer.so", "", 1000 + line})});
        site.paths = {{static_cast<std::uint32_t>(data.callers.size())}};
      }
    }
    const auto [traced, is_first] =
        trace_sites_.try_emplace(line, static_cast<std::uint32_t>(trace_.sites.size()));
    if (is_first) trace_.sites.push_back({function, "MPI", true, place_of(site, symbols)});
    return {site, traced->second};
  }

  SiteData& call(int rank, const std::string& function, std::uint32_t line, double end,
                 const std::vector<trace::Event>& details, format::Channel channel = {},
                 std::uint64_t bytes = 0, int receiver = -1, std::uint64_t calls = 1) {
    const auto found = site_for(rank, function, line);
    SiteData& site = found.first;
    const std::uint32_t traced = found.second;
    const Ticks from = ticks(clocks_[rank]);
    clocks_[rank] = std::max(end, clocks_[rank]);
    const Ticks until = ticks(clocks_[rank]);
    const Ticks each = (until - from) / calls;
    site.calls += calls;
    site.exclusive = site.inclusive += until - from;
    site.shortest = std::min(site.shortest, each);
    if (!site.paths.empty()) site.paths[0] = {site.paths[0].callers, site.calls, site.inclusive};
    if (each >= 4096) {
      const auto same = std::ranges::find(site.durations, std::bit_floor(each), &DurationClass::least);
      (same != site.durations.end() ? *same
                                    : site.durations.emplace_back(DurationClass{std::bit_floor(each)}))
          .calls += calls;
    }
    if (bytes != 0) site.sizes[channel].bytes.merge({calls, calls * bytes, bytes, bytes});
    if (receiver >= 0) site.sent_to[receiver].add(bytes);

    events_[rank].push_back({trace::Kind::enter, {.site = traced, .time = from}});
    for (trace::Event detail : details) {
      detail.at = {.site = traced,
                   .time = detail.kind == trace::Kind::receive || detail.kind == trace::Kind::completed
                               ? until
                               : from};
      events_[rank].push_back(detail);
    }
    events_[rank].push_back({trace::Kind::leave, {.site = traced, .time = until}});
    return site;
  }

  Layer layer_;
  std::vector<RankData> ranks_;
  std::vector<double> clocks_;
  std::map<std::pair<int, std::uint32_t>, std::uint32_t> site_ids_;
  std::map<std::pair<int, std::uint32_t>, double> work_;
  std::map<std::uint32_t, std::uint32_t> trace_sites_;
  std::vector<std::vector<trace::Event>> events_;
  trace::Trace trace_;
};

}  // namespace taushim
