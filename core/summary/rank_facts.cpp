#include "core/summary/rank_facts.hpp"

#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/base/files.hpp"

namespace taushim {
namespace {

double seconds_since_init(const RankData& rank, Ticks instant) {
  return rank.time.seconds(instant - std::min(instant, rank.init_end));
}

// A communicator numbers its collectives, so the highest number in the sample is about how many it had.
std::uint32_t main_communicator_of(const RankData& rank) {
  constexpr double kNearlyAll = 0.9;
  std::map<std::uint64_t, double> counts;
  for (const format::Instances::Entry& entry : rank.instances)
    counts[entry.communicator] = entry.number + 1.0;
  double all = 0;
  for (const auto& [key, count] : counts) all += count;
  const auto main =
      std::ranges::find_if(counts, [&](const auto& each) { return each.second >= kNearlyAll * all; });
  if (main == counts.end() || main->first == format::kWorldKey) return 0;
  return key_of_text(std::to_string(main->first));
}

std::array<std::uint8_t, RankFacts::kSlices> slices_of(const RankData& rank) {
  std::array<std::uint8_t, RankFacts::kSlices> slices{};
  if (rank.intervals.empty()) return slices;
  const std::vector<IntervalData>& intervals = rank.intervals;
  const double begin = seconds_since_init(rank, intervals.front().start);
  const double width = (seconds_since_init(rank, intervals.back().end) - begin) / RankFacts::kSlices;
  if (!(width > 0)) return slices;
  std::array<double, RankFacts::kSlices> work{};
  for (const IntervalData& interval : intervals) {
    const double start = (seconds_since_init(rank, interval.start) - begin) / width,
                 end = (seconds_since_init(rank, interval.end) - begin) / width;
    if (!(end > start && start >= 0)) continue;
    const double lost = known_or_zero(interval.metrics, metrics::kMpiSeconds) +
                        known_or_zero(interval.metrics, metrics::kCpuWaitSeconds);
    for (std::size_t slice = whole_number(start); slice < work.size() && static_cast<double>(slice) < end;
         ++slice) {
      const auto from = static_cast<double>(slice);
      work[slice] += (std::min(end, from + 1) - std::max(start, from)) * (1 - lost / (width * (end - start)));
    }
  }
  for (std::size_t slice = 0; slice < work.size(); ++slice)
    slices[slice] = static_cast<std::uint8_t>(std::lround(255 * std::clamp(work[slice], 0.0, 1.0)));
  return slices;
}

}  // namespace

std::uint32_t key_of_text(std::string_view text) {
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

std::uint32_t key_of_site(const CallSite& site) { return key_of_text(site.brief() + site.place.file); }

std::uint32_t key_of_path(std::string_view function, const CallPath& path) {
  return key_of_text(path_text(path).append(function));
}

MemoryGrowth memory_growth_of(const RankData& rank) {
  std::vector<std::pair<double, double>> points;
  for (const IntervalData& interval : rank.intervals) {
    const double bytes = known_or_zero(interval.metrics, metrics::kMemoryBytes);
    if (bytes > 0) points.emplace_back(seconds_since_init(rank, interval.end), bytes);
  }
  // Ignore a drop in the last interval, since programs free their memory just before they end.
  if (points.size() > 1 && points.back().second < points[points.size() - 2].second) points.pop_back();
  if (points.size() < 4) return {};
  const auto [end, last] = points.back();
  const auto memory_at = [&](double time) {
    const auto after = std::ranges::lower_bound(points.begin() + 1, points.end() - 1, time, {},
                                                [](auto point) { return point.first; });
    const auto& [start, before] = after[-1];
    return before + (after->second - before) * (time - start) / std::max(after->first - start, 1e-9);
  };

  // Memory must rise in each third of the run's second half, so that one large allocation does not count.
  const double late_rise = last - memory_at(end / 2);
  for (const double from : {3, 4, 5}) {
    if (late_rise <= 0 || memory_at(end * (from + 1) / 6) - memory_at(end * from / 6) < late_rise / 10)
      return {};
  }
  const double rate = late_rise / (end / 2);
  std::size_t first = points.size() - 1;
  const auto is_on_line = [&, now = end, bytes = last](std::pair<double, double> point) {
    return point.first >= now / 2 ||
           std::abs(point.second - (bytes - rate * (now - point.first))) <= late_rise / 4;
  };
  while (first > 0 && is_on_line(points[first - 1])) --first;
  return {static_cast<float>(rate), first == 0 ? 0 : static_cast<float>(points[first].first),
          static_cast<float>(points[first].second)};
}

std::string program_of(const RankData& rank) {
  const std::string_view script = rank.metadata_value("Script");
  return Path(script.empty() ? rank.metadata_value("Executable") : script).filename();
}

std::string_view cpus_of(const RankData& rank) {
  return rank.cpus.empty() ? rank.metadata_value("CPUs Allowed List") : rank.cpus;
}

RankFacts RankFacts::of(const RankData& rank, const MetricValues& metrics) {
  const auto figure = [&](const Metric& metric) {
    return static_cast<float>(known_or_zero(metrics, metric));
  };
  const auto figure_or_unknown = [&](const Metric& metric) {
    return metrics.contains(metric.name) ? figure(metric) : NAN;
  };
  const auto count = [&](const Metric& metric) {
    return static_cast<std::uint16_t>(std::min(figure(metric), 65535.0F));
  };
  RankFacts facts{.rank = rank.rank,
                  .pid = rank.process.pid,
                  .host = key_of_text(rank.metadata_value("Hostname")),
                  .cpus = key_of_text(cpus_of(rank)),
                  .program = key_of_text(program_of(rank)),
                  .communicator = main_communicator_of(rank),
                  .seconds = known_or_zero(metrics, metrics::kSeconds),
                  .mpi = known_or_zero(metrics, metrics::kMpiSeconds),
                  .io = figure(metrics::kIoSeconds),
                  .whole_seconds = std::max(figure(metrics::kSeconds), figure(metrics::kWholeSeconds)),
                  .whole_cpu = std::max(figure(metrics::kCpuSeconds), figure(metrics::kWholeCpuSeconds)),
                  .cpu_wait = figure(metrics::kCpuWaitSeconds),
                  .observer_cpu = figure(metrics::kObserverCpuSeconds),
                  .blocked = figure(metrics::kBlockedSeconds),
                  .device_wait = figure(metrics::kDeviceWaitSeconds),
                  .all_cpu_wait = figure_or_unknown(metrics::kAllCpuWaitSeconds),
                  .thread_work = figure_or_unknown(metrics::kThreadWorkSeconds),
                  .thread_cpu_wait = figure(metrics::kThreadCpuWaitSeconds),
                  .threads = std::max<std::uint16_t>(count(metrics::kComputeThreads), 1),
                  .host_cpus = count(metrics::kHostCpus),
                  .uses_tcp = rank.metadata_value("MPI Transport") == "TCP",
                  .memory = figure(metrics::kPeakMemoryBytes),
                  .memory_limit = figure(metrics::kMemoryLimitBytes),
                  .address_space_limit = figure(metrics::kAddressSpaceLimitBytes),
                  .address_space_left = figure(metrics::kAddressSpaceLeftBytes),
                  .growth = memory_growth_of(rank),
                  .slices = slices_of(rank)};
  const std::string_view clock = rank.metadata_value("CPU MHz");
  std::uint32_t megahertz = 0;
  std::from_chars(clock.begin(), clock.end(), megahertz);
  facts.megahertz = static_cast<float>(megahertz);
  std::uint64_t most_messages = 0;
  for (const auto& [peer, bytes] : rank.sent_to()) {
    if (peer != rank.rank && bytes.count > most_messages)
      std::tie(facts.main_receiver, most_messages) = std::pair(peer, bytes.count);
  }
  return facts;
}

double RankFacts::thread_efficiency() const {
  if (std::isnan(thread_work)) return NAN;
  return threads == 1 || outside_mpi() <= 0 ? 1 : std::min(1.0, thread_work / (threads * outside_mpi()));
}

double RankFacts::seconds_at(std::uint32_t site_key) const {
  if (const auto* const found = std::ranges::find(sites, site_key, &SiteSeconds::site); found != sites.end())
    return found->seconds;
  double sum = 0;
  for (const Call& call : calls) sum += call.site == site_key ? call.seconds : 0;
  return sum;
}

void FunctionTotals::merge(const FunctionTotals& other) {
  seconds += other.seconds;
  main_seconds += other.main_seconds;
  inclusive += other.inclusive;
  if (other.hottest == hottest) {
    hottest_seconds += other.hottest_seconds;
  } else if (other.hottest_seconds > hottest_seconds) {
    hottest = other.hottest;
    hottest_seconds = other.hottest_seconds;
  }
}

CostliestFiles CostliestFiles::of(const RankData& rank, const RankFacts& facts) {
  const auto kept = std::min<std::ptrdiff_t>(std::ssize(rank.files), 3);
  return {rank.rank, facts.io, {rank.files.begin(), rank.files.begin() + kept}, rank.files.size()};
}

void TimeSeries::Bin::add(const Bin& other, double share) {
  for (double Bin::*part :
       {&Bin::seconds, &Bin::mpi, &Bin::io, &Bin::cpu_wait, &Bin::blocked, &Bin::device_wait})
    this->*part += share * other.*part;
}

TimeSeries TimeSeries::of(const RankData& rank) {
  TimeSeries series;
  for (const IntervalData& interval : rank.intervals) {
    const double start = seconds_since_init(rank, interval.start),
                 end = seconds_since_init(rank, interval.end);
    if (!(end > start && end < 1e12)) continue;
    while (end >= series.bin_seconds * static_cast<double>(series.bins.size())) series.widen_bins();
    const Bin whole{end - start,
                    known_or_zero(interval.metrics, metrics::kMpiSeconds),
                    known_or_zero(interval.metrics, metrics::kIoSeconds),
                    known_or_zero(interval.metrics, metrics::kCpuWaitSeconds),
                    known_or_zero(interval.metrics, metrics::kBlockedSeconds),
                    known_or_zero(interval.metrics, metrics::kDeviceWaitSeconds)};
    for (auto bin = static_cast<std::size_t>(start / series.bin_seconds);
         static_cast<double>(bin) * series.bin_seconds < end; ++bin) {
      const double from = static_cast<double>(bin) * series.bin_seconds;
      series.bins[bin].add(
          whole, (std::min(end, from + series.bin_seconds) - std::max(start, from)) / (end - start));
    }
  }
  return series;
}

void TimeSeries::widen_bins() {
  const auto narrow = std::exchange(bins, TimeSeries().bins);
  for (std::size_t i = 0; i < narrow.size(); ++i) bins[i / 2].add(narrow[i]);
  bin_seconds *= 2;
}

void TimeSeries::merge(TimeSeries other) {
  while (bin_seconds < other.bin_seconds) widen_bins();
  while (other.bin_seconds < bin_seconds) other.widen_bins();
  for (std::size_t i = 0; i < bins.size(); ++i) bins[i].add(other.bins[i]);
}

}  // namespace taushim
