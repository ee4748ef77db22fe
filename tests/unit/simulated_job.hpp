#pragma once

#include <algorithm>
#include <bit>
#include <random>

#include "core/format/rank_data.hpp"
#include "tests/unit/made_up_traces.hpp"

namespace taushim {

/// Plays a program on any number of ranks, each with its own clock, and records what a real run would: a
/// profile with stretches, instances and intervals, samples, and a trace. Messages cost a latency and a
/// bandwidth with noise.
class SimulatedJob {
 public:
  /// What lies between the program and MPI.
  enum class Layer : std::uint8_t { none, library, python };
  enum class Doing : std::uint8_t { work, file_io, cpu_wait };
  using Seconds = std::function<double(int rank)>;

  SimulatedJob(int size, Layer layer, std::uint32_t seed)
      : random(seed), layer_(layer), ranks_(size), clocks_(size, 1), events_(size), histories_(size) {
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
  void spend_on(int rank, std::uint32_t line, double planned, Doing doing = Doing::work) {
    const double seconds = planned * std::exp(std::normal_distribution(0.0, noise)(random)) *
                           (doing == Doing::work ? slowness_of(rank) : 1);
    const double hiccup = random() % 500 == 0 ? seconds / 10 : 0;
    pass_time(rank, hiccup, &metrics::kCpuWaitSeconds);
    pass_time(rank, seconds,
              doing == Doing::work      ? nullptr
              : doing == Doing::file_io ? &metrics::kIoSeconds
                                        : &metrics::kCpuWaitSeconds);
    if (doing == Doing::work) work_[{rank, line}] += seconds;
    if (doing != Doing::file_io || seconds == 0) return;
    ranks_[rank].callers.push_back({0, own_frame(line)});
    ranks_[rank].file_paths.push_back(
        {static_cast<std::uint32_t>(ranks_[rank].callers.size()), 1, ticks(seconds)});
  }

  void spend(std::uint32_t line, const Seconds& seconds_of, Doing doing = Doing::work) {
    for (int rank = 0; rank < size(); ++rank) spend_on(rank, line, seconds_of(rank), doing);
  }

  /// Returns the id of a new communicator of consecutive ranks. That of the world is 1.
  std::uint32_t communicator(int first, int count) {
    trace_.communicators.push_back({100 + trace_.communicators.size(), {{first, 1, count}}, {}});
    return static_cast<std::uint32_t>(trace_.communicators.size() - 1);
  }

  /// A call that ends once all members have entered it. Only for MPI_Allreduce does the trace record a
  /// collective.
  void meet(const std::string& function, const std::function<std::uint32_t(int rank)>& line_of,
            std::uint32_t id = 1) {
    const auto& [key, members, remote] = trace_.communicators.at(id);
    const auto [first, stride, count] = members[0];
    const double last = *std::max_element(clocks_.begin() + first, clocks_.begin() + first + count);
    const std::vector<trace::Event> details(function == "MPI_Allreduce" ? 1 : 0,
                                            {.kind = trace::Kind::collective_begin, .communicator = id});
    const std::uint32_t number = collectives_[id]++;
    for (int rank = first; rank < first + count; ++rank) {
      const double begin = clocks_[rank];
      call(rank, function, line_of(rank), last + std::bit_width(static_cast<unsigned>(count)) * transfer(8),
           details, format::Channel::bulk_sent, 8);
      if (!details.empty())
        ranks_[rank].instances.push_back(
            {key, number, site_ids_.at({rank, line_of(rank)}), ticks(clocks_[rank] - begin), 0});
    }
  }
  void meet(const std::string& function, std::uint32_t line, std::uint32_t id = 1) {
    meet(
        function, [line](int) { return line; }, id);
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
          {.count = seconds > 0 ? std::poisson_distribution<std::uint64_t>(seconds / 0.01)(random) : 0,
           .frames = frames_at(where.second)});
    for (RankData& rank : ranks_) {
      rank.measured = ticks(clocks_[rank.rank] - 1);
      std::ranges::stable_sort(rank.instances, {}, &format::Instances::Entry::communicator);
      add_intervals(rank);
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
  /// Whether each core changes between a fast and a slow state every few seconds, as a shared one does.
  bool do_speeds_vary = false;
  /// A rank's memory at a time since MPI_Init.
  std::function<double(int rank, double time)> memory_of = [](int, double) { return 1e8; };
  SymbolTable symbols;

 private:
  /// What a rank did, as far as intervals and stretches need it.
  struct History {
    struct Span {
      double start;
      double end;
      const Metric* metric;
    };
    std::vector<Span> spans;
    double stretch_start = 1;
    double slowness = 1;
    double slowness_until = 0;
  };

  double slowness_of(int rank) {
    History& history = histories_[rank];
    if (do_speeds_vary && clocks_[rank] >= history.slowness_until) {
      history.slowness = random() % 2 == 0 ? 1 : std::uniform_real_distribution(1.2, 1.8)(random);
      history.slowness_until = clocks_[rank] + std::uniform_real_distribution(1.0, 5.0)(random);
    }
    return history.slowness;
  }

  /// `metric` is null for computing.
  void pass_time(int rank, double seconds, const Metric* metric) {
    if (metric != nullptr && seconds > 0)
      histories_[rank].spans.push_back({clocks_[rank], clocks_[rank] + seconds, metric});
    if (metric != nullptr && metric != &metrics::kMpiSeconds) add(rank, *metric, seconds);
    clocks_[rank] += seconds;
  }

  void add_intervals(RankData& rank) {
    const double end = clocks_[rank.rank];
    double width = 0.25;
    while (64 * width < end - 1) width *= 2;
    const auto start_of = [&](std::size_t interval) {
      return std::min(end, 1 + static_cast<double>(interval) * width);
    };
    for (std::size_t i = 0; start_of(i) < end; ++i) {
      rank.intervals.push_back(
          {ticks(start_of(i)),
           ticks(start_of(i + 1)),
           {{"memory_bytes", metrics::kMemoryBytes.with(memory_of(rank.rank, start_of(i + 1) - 1))}}});
    }
    for (const auto& [from, until, metric] : histories_[rank.rank].spans) {
      for (auto i = static_cast<std::size_t>((from - 1) / width);
           i < rank.intervals.size() && start_of(i) < until; ++i)
        rank.intervals[i]
            .metrics.try_emplace(std::string(metric->name), metric->with(0))
            .first->second.value += std::min(until, start_of(i + 1)) - std::max(from, start_of(i));
    }
  }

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

  /// Python's lines leave their work to a compiled module.
  std::vector<Frame> frames_at(std::uint32_t line) {
    if (layer_ != Layer::python) return {own_frame(line)};
    return {{"arrays.so", "", 1}, own_frame(line)};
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
    pass_time(rank, std::max(0.0, end - clocks_[rank]), &metrics::kMpiSeconds);
    const Ticks until = ticks(clocks_[rank]);
    if (!function.starts_with("MPI_I"))
      site.stretches = site.stretches.value_or(0) + from -
                       ticks(std::exchange(histories_[rank].stretch_start, clocks_[rank]));
    const Ticks each = (until - from) / calls;
    site.calls += calls;
    site.exclusive = site.inclusive += until - from;
    site.shortest = std::min(site.shortest, each);
    if (!site.paths.empty())
      site.paths[0] = {site.paths[0].callers, site.calls, site.inclusive, false, site.stretches.value_or(0)};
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
  std::vector<History> histories_;
  std::map<std::uint32_t, std::uint32_t> collectives_;
  trace::Trace trace_;
};

}  // namespace taushim
