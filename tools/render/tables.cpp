#include "tools/render/tables.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <map>
#include <memory>

#include "core/base/text.hpp"
#include "tools/analysis/devices/device_use.hpp"
#include "tools/render/place_tables.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

using format::Channel;

Cell number(std::int64_t value) { return static_cast<std::uint64_t>(value); }
Cell flag(bool value) { return number(value ? 1 : 0); }
Cell rank_or_none(int rank) { return rank == kUnknownRank ? Cell() : number(rank); }

// The sum of several sites of one rank, such as the same site on each thread, or all that call one function.
struct SiteSum {
  CallTotals totals;
  Ticks shortest = std::numeric_limits<Ticks>::max();
  Ticks longest = 0;

  void add(const RankData& rank, const SiteData& site) {
    totals.add(rank, site);
    if (site.calls != 0) shortest = std::min(shortest, site.shortest);
    longest = std::max(longest, site.longest);
  }
};

RankRows call_rows(Report& /*report*/) {
  return [](const RankData& rank, const RowSink& sink) {
    std::map<std::string_view, SiteSum> sums;
    for (const auto& [id, site] : rank.sites) {
      if (site.is_used_mpi()) sums[site.timer].add(rank, site);
    }
    for (const auto& [function, sum] : sums) {
      const CallTotals& totals = sum.totals;
      if (totals.calls == 0) continue;
      sink({number(rank.rank), function, totals.calls, Seconds{totals.seconds.sum}, totals.bytes_sent,
            totals.bytes_received, Seconds{rank.time.seconds(sum.shortest)},
            Seconds{rank.time.seconds(sum.longest)}, totals.failed_polls, flag(totals.time_is_estimated)});
    }
  };
}

// Where each site comes in the order of function and place.
std::vector<std::uint32_t> site_positions(const SiteIndex& index) {
  std::map<CallSite, std::uint32_t> sorted;
  for (std::uint32_t id = 0; id < index.sites(); ++id) sorted[index.site(id)] = id;
  std::vector<std::uint32_t> positions(index.sites());
  std::uint32_t next = 0;
  for (const auto& [site, id] : sorted) positions[id] = next++;
  return positions;
}

RankRows site_rows(Report& report) {
  SiteIndex& index = report.survey.index;
  return [&report, &index, positions = std::vector<std::uint32_t>()](const RankData& rank,
                                                                     const RowSink& sink) mutable {
    std::vector<std::pair<std::uint32_t, const SiteData*>> sites;
    for (const auto& [id, site] : rank.sites) {
      if (site.is_used_mpi()) sites.emplace_back(index.site_id(site, report.run.symbols()), &site);
    }
    // A running job may have new sites since the survey.
    if (positions.size() != index.sites()) positions = site_positions(index);
    std::map<std::tuple<std::uint32_t, std::uint32_t, std::vector<Place>>, SiteSum> sums;
    for (const auto& [id, site] : sites) {
      std::vector<Place> outer;
      for (std::size_t i = 1; i < site->frames.size(); ++i)
        outer.push_back(index.place(index.place_id(site->frames[i], report.run.symbols())));
      sums[{positions[id], id, std::move(outer)}].add(rank, *site);
    }
    for (const auto& [key, sum] : sums) {
      if (sum.totals.calls == 0) continue;
      const auto& [function, place] = index.site(std::get<1>(key));
      std::string stack;
      for (const Place& outer : std::get<2>(key))
        stack.append(stack.empty() ? "" : " < ").append(outer.brief());
      const CallTotals& totals = sum.totals;
      sink({number(rank.rank), function, place.caller, place.file, number(place.line), totals.calls,
            Seconds{totals.seconds.sum}, totals.bytes_sent, totals.bytes_received,
            Seconds{rank.time.seconds(sum.shortest)}, Seconds{rank.time.seconds(sum.longest)}, place.address,
            stack, totals.failed_polls, flag(totals.time_is_estimated)});
    }
  };
}

RankRows matrix_rows(Report& /*report*/) {
  return [](const RankData& rank, const RowSink& sink) {
    for (const auto& [peer, bytes] : rank.sent_to())
      sink({number(rank.rank), number(peer), bytes.count, bytes.sum});
  };
}

RankRows size_rows(Report& /*report*/) {
  return [](const RankData& rank, const RowSink& sink) {
    std::map<std::pair<std::string_view, std::string_view>, format::Histogram> histograms;
    for (const auto& [id, site] : rank.sites) {
      for (const auto& [channel, sizes] : site.sizes) {
        const bool is_sent = channel == Channel::message_sent || channel == Channel::bulk_sent;
        if (!is_sent && channel != Channel::message_received && channel != Channel::bulk_received) continue;
        format::Histogram& sum = histograms[{site.timer, is_sent ? "sent" : "received"}];
        std::transform(sum.begin(), sum.end(), sizes.histogram.begin(), sum.begin(), std::plus());
      }
    }
    for (const auto& [key, histogram] : histograms) {
      for (std::size_t bucket = 0; bucket < format::kBuckets; ++bucket) {
        if (histogram[bucket] == 0) continue;
        const std::uint64_t past = std::uint64_t{1} << bucket;
        const std::uint64_t most = bucket + 1 == format::kBuckets ? INT64_MAX : past - 1;
        sink({number(rank.rank), key.first, key.second, past / 2, most, histogram[bucket]});
      }
    }
  };
}

// Scripts rely on the order of these. Any other metric follows them.
constexpr std::string_view kRankMetrics =
    "seconds,mpi_seconds,threads,finalized,dropped,cpu_seconds,cpu_wait_seconds,io_seconds,io_bytes_read,io_"
    "bytes_written,"
    "peak_memory_bytes,compute_threads,cpus";
constexpr std::string_view kIntervalMetrics =
    "mpi_seconds,compute_seconds,io_seconds,cpu_wait_seconds,memory_bytes";

template <class Fits>
std::vector<std::string> metric_names(std::string_view first, Fits fits) {
  const std::vector<std::string_view> fixed = split(first, ',');
  std::vector<std::string> names(fixed.begin(), fixed.end());
  for (const Metric& metric : metrics::kAll) {
    if (fits(metric) && std::ranges::count(fixed, metric.name) == 0) names.emplace_back(metric.name);
  }
  return names;
}

// Every metric that we know is a column, even if this run lacks it. Those that a later release recorded
// follow.
std::vector<std::string> rank_metrics(const Report& report) {
  std::vector<std::string> names =
      metric_names(kRankMetrics, [](const Metric& metric) { return metric.shown != Shown::nowhere; });
  names.emplace_back("group");
  for (const auto& [name, totals] : report.survey.summary.metrics) {
    if (metrics::find(name) == nullptr) names.push_back(name);
  }
  return names;
}

std::vector<std::string> interval_metrics(const Report& /*report*/) {
  return metric_names(kIntervalMetrics, [](const Metric& metric) { return metric.is_kept_over_time; });
}

std::vector<Cell> with_metrics(std::vector<Cell> cells, const std::vector<std::string>& names,
                               const MetricValues& values, const RankData& rank) {
  for (const std::string& name : names) {
    const auto found = values.find(name);
    if (name == "cpus" && !cpus_of(rank).empty()) {
      cells.emplace_back(cpus_of(rank));
    } else if (found == values.end()) {
      cells.emplace_back();
    } else if (found->second.unit == Unit::seconds) {
      cells.emplace_back(Seconds{found->second.value});
    } else {
      cells.emplace_back(whole_number(found->second.value));
    }
  }
  return cells;
}

RankRows rank_rows(Report& report) {
  return [&report, names = rank_metrics(report)](const RankData& rank, const RowSink& sink) {
    const std::vector<RankFacts>& facts = report.survey.summary.facts;
    const auto index = static_cast<std::size_t>(
        std::ranges::lower_bound(facts, rank.rank, {}, &RankFacts::rank) - facts.begin());
    MetricValues values = metrics_of(rank);
    values["group"].value = static_cast<double>(report.diagnosis.groups.of_rank.at(index));
    sink(with_metrics({number(rank.rank), rank.metadata_value("Hostname")}, names, values, rank));
  };
}

RankRows interval_rows(Report& report) {
  return [names = interval_metrics(report)](const RankData& rank, const RowSink& sink) {
    const auto since_init = [&](Ticks instant) {
      return Seconds{rank.time.seconds(instant - std::min(instant, rank.init_end))};
    };
    for (const IntervalData& interval : intervals_of(rank))
      sink(with_metrics({number(rank.rank), since_init(interval.start), since_init(interval.end)}, names,
                        interval.metrics, rank));
  };
}

void wait_rows(Report& report, const RowSink& sink) {
  const CallSite unknown;
  const auto site = [&](std::uint32_t id) -> const CallSite& {
    return id == kNoSite ? unknown : report.survey.index.site(id);
  };
  std::vector<const Wait*> order;
  order.reserve(report.waits.waits.size());
  for (const Wait& wait : report.waits.waits) order.push_back(&wait);
  std::stable_sort(order.begin(), order.end(), [](auto* a, auto* b) { return a->seconds > b->seconds; });
  for (const Wait* wait : order) {
    const auto& [function, place] = site(wait->site);
    const CallSite& after = site(wait->cause.after);
    const CallSite& before = site(wait->cause.before);
    const std::string_view activity = wait->cause.before == kNoSite ? ""
                                      : wait->cause.in_mpi          ? "mpi"
                                                                    : "compute";
    sink({name_of(wait->kind), number(wait->rank), function, place.file, number(place.line),
          rank_or_none(wait->late_rank), Seconds{wait->seconds}, flag(wait->kind == WaitKind::imbalance),
          wait->count, place.caller, activity, after.function, after.place.file, number(after.place.line),
          before.function, before.place.file, number(before.place.line), rank_or_none(wait->root_rank)});
  }
}

void critical_path_rows(Report& report, const RowSink& sink) {
  for (const CriticalStep& step : report.waits.critical_path) {
    const auto& [function, place] = report.survey.index.site(step.site);
    sink({number(step.rank), std::string_view(step.in_mpi ? "mpi" : "compute"), function, place.file,
          number(place.line), Seconds{step.seconds}});
  }
}

RankRows timer_rows(Report& report) {
  if (report.survey.summary.timers.empty()) return {};
  return [](const RankData& rank, const RowSink& sink) {
    for (const auto& [name, totals] : timers_of(rank)) {
      sink({number(rank.rank), name, totals.calls, Seconds{totals.exclusive.sum},
            Seconds{totals.inclusive.sum}, std::string_view(totals.is_ours ? "taushim" : "application")});
    }
  };
}

RankRows event_rows(Report& report) {
  if (report.survey.summary.events.empty()) return {};
  return [](const RankData& rank, const RowSink& sink) {
    for (const auto& [name, totals] : events_of(rank)) {
      sink({number(rank.rank), name, totals.count, totals.sum, totals.least, totals.mean(), totals.most});
    }
  };
}

RankRows sample_rows(Report& report) {
  if (report.survey.samples.empty()) return {};
  SiteIndex& index = report.survey.index;
  return [&report, &index](const RankData& rank, const RowSink& sink) {
    std::map<std::tuple<Place, std::string_view, std::string_view, std::string_view, std::string_view>,
             std::uint64_t>
        counts;
    for (const SampleData& sample : rank.samples) {
      const std::uint32_t place =
          index.place_id(sample.frames.empty() ? Frame() : sample.frames[0], report.run.symbols());
      // The frame of a sample inside MPI is the call's, and says nothing of the code that ran.
      const std::string_view call = rank.mpi_call_of(sample);
      const SampledCode code = call.empty() ? SampledCode::of(sample, report.run.symbols()) : SampledCode();
      counts[{index.place(place), call, name_of(code.instruction), code.library, name_of(code.build)}] +=
          sample.count;
    }
    const auto if_known = [](std::string_view text) { return text.empty() ? Cell() : text; };
    for (const auto& [key, count] : counts) {
      const auto& [place, call, instruction, library, build] = key;
      sink({number(rank.rank), place.caller, place.file, number(place.line), count,
            Seconds{static_cast<double>(count) * rank.sample_seconds}, call, place.address,
            if_known(instruction), if_known(library), if_known(build)});
    }
  };
}

RankRows path_rows(Report& report) {
  return [&report, index = std::make_shared<PathIndex>(), texts = std::map<std::uint32_t, std::string>()](
             const RankData& rank, const RowSink& sink) mutable {
    index->begin_rank(rank, report.run.symbols());
    std::map<std::pair<std::string_view, std::uint32_t>, PathTotals> sums;
    for (const auto& [id, site] : rank.sites) {
      if (!site.is_mpi) continue;
      for (const PathData& path : paths_of(site))
        sums[{site.timer, index->node_of(site, path)}].merge(
            {rank.time.seconds(path.ticks), path.calls, path.is_estimate || site.time_is_estimated});
    }
    for (const auto& [key, sum] : sums) {
      if (sum.calls == 0 && sum.seconds == 0) continue;
      const auto [text, is_new] = texts.try_emplace(key.second);
      if (is_new) text->second = path_text(index->path_to(key.second));
      sink({number(rank.rank), key.first, text->second, sum.calls, Seconds{sum.seconds},
            flag(sum.is_estimate)});
    }
  };
}

RankRows file_rows(Report& report) {
  if (report.survey.files.by_path.empty()) return {};
  return [](const RankData& rank, const RowSink& sink) {
    const bool counts_opens = rank.recorded_metrics.contains(metrics::kFileOpens.name);
    for (const FileData& file : rank.files)
      sink({number(rank.rank), name_of_file(file.path), Seconds{file.seconds}, flag(false), file.bytes_read,
            file.bytes_written, counts_opens ? Cell(file.opens) : Cell()});
  };
}

void device_rows(Report& report, const RowSink& sink) {
  for (const DeviceUse& use : device_uses_of(report.survey.summary)) {
    const DeviceData& device = *use.device;
    const auto if_known = [](double figure, Cell cell) { return std::isnan(figure) ? Cell() : cell; };
    const std::string ranks = number_ranges(use.ranks), far_ranks = number_ranges(use.far_ranks);
    sink({device.host, device.name, device.lists_processes ? Cell(ranks) : Cell(),
          if_known(use.busy_share(), Seconds{device.busy_seconds}),
          if_known(device.peak_memory_bytes, whole_number(device.peak_memory_bytes)),
          if_known(device.joules, device.joules), Seconds{device.seconds}, device.near_cpus, far_ranks});
  }
}

constexpr auto kTables = std::to_array<Table>({
    {"calls",
     "rank,function,calls,seconds,bytes_sent,bytes_received,min_seconds,max_seconds,failed_polls,estimated",
     call_rows,
     {Details::sizes}},
    {"sites",
     "rank,function,caller,file,line,calls,seconds,bytes_sent,bytes_received,min_seconds,max_seconds,address,"
     "stack,failed_polls,estimated",
     site_rows,
     {Details::sizes}},
    {"matrix", "sender,receiver,messages,bytes", matrix_rows, {Details::peers}},
    {"sizes", "rank,function,direction,min_bytes,max_bytes,count", size_rows, {Details::sizes}},
    {"ranks", "rank,host", rank_rows, {Details::metadata}, rank_metrics},
    {"waits",
     "kind,rank,function,file,line,late_rank,seconds,estimated,count,caller,late_activity,after_function,"
     "after_file,after_line,before_function,before_file,before_line,root_rank",
     nullptr,
     {},
     nullptr,
     wait_rows},
    {"timers", "rank,timer,calls,seconds,inclusive_seconds,owner", timer_rows},
    {"events", "rank,event,count,sum,min,mean,max", event_rows},
    {"samples",
     "rank,function,file,line,samples,seconds,mpi_call,address,instruction_kind,library,build",
     sample_rows,
     {Details::samples}},
    {"paths", "rank,function,path,calls,seconds,estimated", path_rows, {Details::paths | Details::metadata}},
    {"intervals", "rank,start,end", interval_rows, {Details::intervals}, interval_metrics},
    {"files", "rank,path,seconds,estimated,bytes_read,bytes_written,opens", file_rows},
    {"critical_path", "rank,activity,function,file,line,seconds", nullptr, {}, nullptr, critical_path_rows},
    {"sleeps",
     "rank,function,file,line,system_call,seconds,path",
     sleep_rows,
     {Details::paths | Details::metadata}},
    {"kernel",
     "rank,function,file,line,cause,seconds,path",
     kernel_rows,
     {Details::paths | Details::metadata}},
    {"stretches",
     "rank,function,caller,file,line,count,seconds,path",
     stretch_rows,
     {Details::paths | Details::metadata}},
    {"instances",
     "rank,communicator,number,function,caller,file,line,seconds,stretch_seconds",
     instance_rows,
     {Details::instances}},
    {"tree", "part,what,function,file,line,seconds,path", nullptr, {}, nullptr, tree_rows},
    {"devices",
     "host,device,ranks,busy_seconds,peak_memory_bytes,joules,seconds,near_cpus,far_ranks",
     nullptr,
     {},
     nullptr,
     device_rows},
});

}  // namespace

void Seconds::append_to(std::string& line) const {
  // The largest double has 309 digits before the point.
  std::array<char, 320> text;  // NOLINT(*-member-init)
  line.append(text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 9).ptr);
}

void Table::list_rows(Report& report, const RowSink& sink) const {
  if (needs_analysis()) return list_analysed_rows(report, sink);
  if (const RankRows rows = rows_by_rank(report))
    report.run.for_each_rank([&](const RankData& rank) { rows(rank, sink); }, details);
}

std::span<const Table> report_tables() { return kTables; }

std::vector<std::string> columns_of(const Table& table, const Report& report) {
  std::vector<std::string> columns =
      table.list_metrics != nullptr ? table.list_metrics(report) : std::vector<std::string>();
  const std::vector<std::string_view> own = split(table.columns, ',');
  columns.insert(columns.begin(), own.begin(), own.end());
  return columns;
}

}  // namespace taushim
