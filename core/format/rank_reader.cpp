#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/format/folder/communicator_reader.hpp"
#include "core/format/path_shares.hpp"
#include "core/format/rank_file.hpp"
#include "core/format/record_bytes.hpp"
#include "core/format/record_walk.hpp"

namespace taushim {
namespace {

using format::Kind;
using format::take;
using format::take_texts;
using format::throw_damaged;

format::Header checked_header(std::string_view block, Details details) {
  if (block.empty()) throw FormatError("the file is empty, or ends before this rank");
  if (!block.starts_with(format::bytes_of(format::kMagic))) throw FormatError("not a taushim data file");
  if (block.size() < sizeof(format::Header)) throw_damaged("it ends inside its header");
  std::string_view front = block;
  const auto header = take<format::Header>(front);
  if (header.byte_order == __builtin_bswap32(format::kByteOrderMark)) {
    throw FormatError("written on a machine of the other byte order; read it on one like that");
  }
  if (header.byte_order != format::kByteOrderMark || header.version == 0) throw_damaged("bad header");
  if (header.version > format::kVersion) {
    throw FormatError(fmt::format("format version {} is newer than this taushim's {}; update taushim",
                                  header.version, format::kVersion));
  }
  if (header.used > block.size())
    throw_damaged(fmt::format("it has {} of its {} bytes", block.size(), header.used));
  constexpr std::uint32_t kOnlyWhenSealed = format::inherits_metadata;
  const bool is_sealed = (header.flags & format::sealed) != 0;
  if (header.used < sizeof header || header.rank < 0 || header.rank >= header.world_size ||
      (!is_sealed && (header.checksum != 0 || (header.flags & kOnlyWhenSealed) != 0))) {
    throw_damaged("bad header");
  }
  if (is_sealed && details.has(Details::checksum) &&
      header.checksum != format::checksum_of(block.substr(0, header.used))) {
    throw_damaged("its checksum does not match");
  }
  return header;
}

template <class Map>
auto& defined(Map& map, std::uint32_t id, std::string_view what) {
  const auto found = map.find(id);
  if (found == map.end()) throw_damaged(fmt::format("{} {} is not defined", what, id));
  return found->second;
}

bool is_wanted(Kind kind, Details details) {
  switch (kind) {
    case Kind::sizes: return details.has(Details::sizes);
    case Kind::peer: return details.has(Details::peers);
    case Kind::durations: return details.has(Details::durations);
    case Kind::path: return details.has(Details::paths);
    case Kind::samples: return details.has(Details::samples);
    case Kind::caller:
    case Kind::kernel_time: return details.has(Details::paths | Details::samples);
    case Kind::instances: return details.has(Details::instances);
    case Kind::interval: return details.has(Details::intervals);
    case Kind::metadata: return details.has(Details::metadata);
    default: return true;
  }
}

Ticks since(Ticks start, Ticks end) { return end - std::min(start, end); }

class Parser {
 public:
  explicit Parser(const format::Header& header) : header_(header), last_known_(header.last_clock.ticks) {}

  void read(Kind kind, std::string_view record) {
    switch (kind) {
      case Kind::thread: return add(take<format::Thread>(record));
      case Kind::timer: return add_texts<format::Timer>(record, timers_);
      case Kind::module: return add_texts<format::Module>(record, modules_);
      case Kind::site: return add_site(record);
      case Kind::sizes: return add(take<format::Sizes>(record));
      case Kind::peer: return add(take<format::Peer>(record));
      case Kind::metadata: return add_metadata(record);
      case Kind::symbol: return add_symbol(record);
      case Kind::journal: return add_journal(record);
      case Kind::communicator: return add_communicator(record);
      case Kind::waiting: return add(take<format::Waiting>(record));
      case Kind::polls: return add(take<format::Polls>(record));
      case Kind::event: return add_event(record);
      case Kind::samples: return add_samples(record);
      case Kind::process: return add(take<format::Process>(record));
      case Kind::note: return add_note(record);
      case Kind::inlined_caller: return add_inlined_caller(record);
      case Kind::metric: return add_metric(record);
      case Kind::caller: return add(take<format::Caller>(record));
      case Kind::path: return add(take<format::Path>(record));
      case Kind::durations: return add(take<format::Durations>(record));
      case Kind::file: return files_.push_back(take<format::File>(record));
      case Kind::file_call: return add(take<format::FileCall>(record));
      case Kind::cpus: return add(take<format::Cpus>(record));
      case Kind::kernel_time: return add_kernel_time(record);
      case Kind::stretches: return add(take<format::Stretches>(record));
      case Kind::suspension: return add(take<format::Suspension>(record));
      case Kind::shared_object: return data_.shared_objects.push_back(take<format::SharedObject>(record));
      case Kind::device: return add_device(record);
      case Kind::vitals: return add(take<format::Vitals>(record));
      // These are parsed last, since they are overwritten and may name records that come later in the file.
      case Kind::stack: return stacks_.push_back(record);
      case Kind::interval: return intervals_.push_back(record);
      case Kind::instances: return instances_.push_back(record);
      default: return;
    }
  }

  RankData finish() {
    data_.rank = header_.rank;
    data_.world_size = header_.world_size;
    data_.finalized = (header_.flags & format::finalized) != 0;
    data_.sealed = (header_.flags & format::sealed) != 0;
    data_.inherits_metadata = (header_.flags & format::inherits_metadata) != 0;
    data_.outgrew_file = (header_.flags & format::outgrew_file) != 0;
    data_.dropped = header_.dropped + header_.unsaved_calls;
    data_.time = Timebase(header_.first_clock, header_.last_clock, header_.epoch_offset_ns);
    data_.time.align(header_.clock_offsets[0], header_.clock_offsets[1]);
    if (header_.without_cpu_ns != 0) {
      data_.recorded_metrics.emplace(
          metrics::kAllCpuWaitSeconds.name,
          metrics::kAllCpuWaitSeconds.with(static_cast<double>(header_.without_cpu_ns) / 1e9));
    }
    data_.last_known = last_known_;
    data_.init_end = header_.init_end;
    data_.finalize_begin = header_.finalize_begin;
    data_.sample_seconds = static_cast<double>(header_.sample_period_ns) / 1e9;
    const Ticks end = header_.finalize_begin != 0 ? header_.finalize_begin : last_known_;
    data_.paused = header_.paused + data_.suspended;
    data_.measured =
        header_.init_end == 0
            ? 0
            : since(data_.paused, since(header_.starting_and_ending, since(header_.init_end, end)));
    data_.run_id = header_.run_id;
    for (ThreadData& thread : data_.threads)
      thread.end = std::max(thread.start, thread.end != 0 ? thread.end : last_known_);
    for (auto& [id, ticks] : suspended_at_) {
      // What the site's total cannot cover belongs to a call that is still open.
      SiteData& site = defined_site(id);
      const bool is_open_call = site.open_since != 0 && site.longest < ticks;
      is_open_call ? site.open_since += ticks : site.inclusive = since(ticks, site.inclusive);
      site.longest = std::min(site.longest, site.inclusive);
      // So slow a call has had its callers looked up, and has made their path the costliest.
      const auto exact_ticks = [site_id = id](const format::Path& path) {
        return path.site == site_id ? path.exact.ticks : 0;
      };
      if (const auto path = std::ranges::max_element(paths_, {}, exact_ticks);
          !is_open_call && path != paths_.end() && path->site == id)
        path->exact.ticks = since(ticks, path->exact.ticks);
    }
    add_paths();
    add_files();
    for (auto& [id, site] : data_.sites) {
      if (site.open_since != 0) count_open_call(site);
      site.exclusive = site.inclusive;
      if (site.parent == 0) continue;
      SiteData& parent = data_.sites.at(site.parent);
      parent.exclusive = since(site.inclusive, parent.exclusive);
      parent.child_calls += site.calls;
    }
    for (const std::string_view record : intervals_) add_interval(record);
    for (std::string_view record : stacks_) add(take<format::Stack>(record));
    add_instances();
    data_.find_listeners();
    return std::move(data_);
  }

 private:
  using Texts = std::map<std::uint32_t, std::pair<std::string, std::string>>;

  void count_open_call(SiteData& site) const {
    const Ticks so_far = since(site.open_since, data_.threads[site.thread].end);
    site.shortest = site.calls == 0 ? so_far : std::min(site.shortest, so_far);
    site.longest = std::max(site.longest, so_far);
    site.inclusive += so_far;
    ++site.calls;
    // A call's callers are looked up only when it returns, so an open call has an unknown path.
    if (!site.paths.empty()) site.paths.push_back({0, 1, so_far});
  }

  ThreadData& thread(std::uint32_t id) {
    if (id >= data_.threads.size()) throw_damaged(fmt::format("thread {} is not defined", id));
    return data_.threads[id];
  }

  SiteData& defined_site(std::uint32_t id) {
    if (id == 0 || id > sites_by_id_.size()) throw_damaged(fmt::format("site {} is not defined", id));
    return *sites_by_id_[id - 1];
  }

  Frame frame_of(const format::Frame& frame) {
    const auto& [path, build_id] = defined(modules_, frame.module, "module");
    return {path, build_id, frame.offset,
            frame.kind == FrameKind::interpreted ? frame.kind : FrameKind::native};
  }

  template <class Record>
  static void add_texts(std::string_view record, Texts& texts) {
    const auto fixed = take<Record>(record);
    texts[fixed.id] = take_texts(fixed, record);
  }

  void add(const format::Thread& record) {
    if (record.id != data_.threads.size()) throw_damaged("threads are out of order");
    data_.threads.push_back({record.kernel_id, record.start, record.end, record.in_calls_before_init_end});
    last_known_ = std::max({last_known_, record.start, record.end});
  }

  void add_site(std::string_view record) {
    const auto fixed = take<format::Site>(record);
    thread(fixed.thread);
    if (fixed.parent != 0) defined_site(fixed.parent);
    if (fixed.id != data_.sites.size() + 1) throw_damaged("sites are out of order");
    SiteData& site = data_.sites.try_emplace(data_.sites.end(), fixed.id)->second;
    sites_by_id_.push_back(&site);
    site.parent = fixed.parent;
    site.thread = fixed.thread;
    std::tie(site.timer, site.group) = defined(timers_, fixed.timer, "timer");
    for (std::uint32_t i = 0; i < fixed.frames; ++i)
      site.frames.push_back(frame_of(take<format::Frame>(record)));
    site.is_mpi = fixed.timer < format::kFirstApplicationTimer;
    site.last_left = fixed.left;
    site.calls = fixed.calls;
    site.inclusive = fixed.total;
    site.shortest = std::min(fixed.shortest, fixed.longest);
    site.longest = fixed.longest;
    site.open_since = fixed.entered;
    site.time_is_estimated = fixed.is_estimated != 0;
    last_known_ = std::max({last_known_, fixed.entered, fixed.left});
  }

  void add(const format::Process& record) { data_.process = record; }

  void add(const format::Vitals& record) {
    data_.vitals = record;
    if (record.departure > format::Departure::signal) data_.vitals.departure = format::Departure::none;
    last_known_ = std::max({last_known_, record.seen, record.departed});
  }

  void add_device(std::string_view record) {
    const auto fixed = take<format::Device>(record);
    auto [name, cpus] = take_texts(fixed, record);
    const auto figure = [](double value) { return value >= 0 && value < 1e19 ? value : NAN; };
    const auto listed = std::clamp<std::ptrdiff_t>(fixed.processes, 0, std::ssize(fixed.pids));
    data_.devices.push_back({"",
                             std::move(name),
                             std::move(cpus),
                             std::fmax(figure(fixed.seconds), 0.0),
                             figure(fixed.busy_seconds),
                             figure(fixed.peak_memory_bytes),
                             figure(fixed.joules),
                             fixed.processes >= 0,
                             {fixed.pids.begin(), fixed.pids.begin() + listed}});
  }

  void add(const format::Stack& record) {
    if (record.threads == 0) return;
    StackData& stack =
        data_.stacks.emplace_back(StackData{record.kernel_id, record.threads, record.flags, record.seen,
                                            record.since, text_of(record.system_call)});
    for (const auto& [frame, since] :
         std::span(record.entries).first(std::min<std::size_t>(record.frames, record.entries.size()))) {
      if (modules_.contains(frame.module)) stack.frames.emplace_back(frame_of(frame), since);
    }
  }

  void add(const format::Sizes& record) {
    defined_site(record.site)
        .sizes.insert_or_assign(record.channel, SizeStatistics{record.bytes, record.histogram});
  }

  void add(const format::Peer& record) {
    if (record.rank < 0 || record.rank >= header_.world_size)
      throw_damaged("a peer is not a rank of the job");
    defined_site(record.site).sent_to[record.rank].merge(record.bytes);
  }

  void add_metadata(std::string_view record) {
    const auto fixed = take<format::Metadata>(record);
    const auto pair = take_texts(fixed, record);
    data_.metadata.insert(pair);
    if (fixed.shared != 0) data_.shared_keys.insert(pair.first);
  }

  void add_symbol(std::string_view record) {
    const auto fixed = take<format::Symbol>(record);
    auto [function, file] = take_texts(fixed, record);
    data_.symbols[frame_of(fixed.frame)] = {
        {std::move(function), std::move(file), fixed.line},
        {},
        fixed.instruction <= format::InstructionKind::other ? fixed.instruction
                                                            : format::InstructionKind::unknown,
        fixed.build <= format::Build::run_time_checks ? fixed.build : format::Build::unknown};
  }

  void add_inlined_caller(std::string_view record) {
    const auto fixed = take<format::InlinedCaller>(record);
    auto [function, file] = take_texts(fixed, record);
    data_.symbols[frame_of(fixed.frame)].inlined_callers.push_back(
        {std::move(function), std::move(file), fixed.line});
  }

  void add_metric(std::string_view record) {
    const auto fixed = take<format::Metric>(record);
    const MetricValue metric{fixed.unit, fixed.combine, fixed.value};
    const std::string name = take_texts(fixed, record).first;
    metrics_[fixed.id] = {name, metric};
    if (std::isfinite(fixed.value)) data_.recorded_metrics[name] = metric;
  }

  void add_interval(std::string_view record) {
    const auto fixed = take<format::Interval>(record);
    if (fixed.end <= fixed.start || (!data_.intervals.empty() && fixed.start < data_.intervals.back().end))
      return;
    IntervalData& interval = data_.intervals.emplace_back(IntervalData{fixed.start, fixed.end});
    for (std::uint32_t i = 0; i < fixed.metrics; ++i) {
      const auto stored = take<format::Interval::Value>(record);
      if (!std::isfinite(stored.value)) continue;
      const auto& [name, metric] = defined(metrics_, stored.metric, "metric");
      interval.metrics[name] = {metric.unit, metric.combine, stored.value};
    }
    for (const auto& [site, seconds] : fixed.sites) {
      if (seconds > 0 && site != 0 && site <= sites_by_id_.size() && data_.is_in_run(defined_site(site)))
        interval.sites[site] = seconds;
    }
    for (const auto& [frame, count] : fixed.frames) {
      if (count != 0 && modules_.contains(frame.module)) interval.samples[frame_of(frame)] = count;
    }
  }

  void add_journal(std::string_view record) {
    const auto fixed = take<format::Journal>(record);
    // A running job may flush between our reads of the two counts.
    const std::uint64_t length =
        std::min<std::uint64_t>(since(fixed.flushed, fixed.committed), fixed.capacity);
    thread(fixed.thread).journal = {fixed.flushed, std::string(take(record, length)), fixed.truncated != 0};
  }

  void add_communicator(std::string_view record) {
    try {
      CommunicatorData communicator = parse_communicator(record, header_.world_size);
      data_.communicators[communicator.facts.id] = std::move(communicator);
    } catch (const FormatError&) {
      // A running job may be halfway through reusing the record.
      if ((header_.flags & format::sealed) != 0) throw;
    }
  }

  void add_note(std::string_view record) {
    const auto fixed = take<format::Note>(record);
    data_.notes.emplace(take_texts(fixed, record).first,
                        fixed.hides_calls != 0 ? NoteKind::hides_calls : NoteKind::remark);
  }

  void add(const format::Waiting& record) {
    const std::size_t listed = std::min<std::size_t>(record.count, record.targets.size());
    thread(record.thread).waiting = {
        record.site, record.count, {record.targets.data(), record.targets.data() + listed}};
  }

  void add(const format::Polls& record) {
    SiteData& site = defined_site(record.site);
    site.failed_polls = record.timed + record.untimed;
    site.last_found = record.last_found;
    site.calls += record.untimed;
    site.time_is_estimated |= record.untimed != 0;
  }

  void add_event(std::string_view record) {
    const auto fixed = take<format::Event>(record);
    thread(fixed.thread);
    if (fixed.context > 1) defined_site(fixed.context - 1);
    data_.events.push_back({take_texts(fixed, record).first, fixed});
  }

  void add_samples(std::string_view record) {
    const auto fixed = take<format::Samples>(record);
    thread(fixed.thread);
    if (fixed.site != 0) defined_site(fixed.site);
    SampleData& sample = data_.samples.emplace_back(
        SampleData{fixed.thread, fixed.site, fixed.count, {}, defined_caller(fixed.callers), fixed.flags});
    for (std::uint32_t i = 0; i < fixed.frames; ++i)
      sample.frames.push_back(frame_of(take<format::Frame>(record)));
  }

  [[nodiscard]] std::uint32_t defined_caller(std::uint32_t id) const {
    if (id > data_.callers.size()) throw_damaged(fmt::format("caller {} is not defined", id));
    return id;
  }

  void add(const format::Caller& record) {
    if (record.id != data_.callers.size() + 1) throw_damaged("callers are out of order");
    data_.callers.push_back({defined_caller(record.parent), frame_of(record.frame)});
  }

  void add(const format::Path& record) {
    if (record.site != 0) defined_site(record.site);
    static_cast<void>(defined_caller(record.callers));
    paths_.push_back(record);
  }

  void add_paths() {
    std::ranges::stable_sort(paths_, {}, &format::Path::site);
    for (std::span<const format::Path> rest = paths_; !rest.empty();) {
      const std::uint32_t id = rest.front().site;
      const std::span records(rest.begin(),
                              std::ranges::find_if(rest, [&](auto& path) { return path.site != id; }));
      rest = rest.subspan(records.size());
      if (id != 0) {
        SiteData& site = defined_site(id);
        site.paths = share_among_paths(records, {site.calls, site.inclusive}, site.stretches.value_or(0));
        continue;
      }
      for (const format::Path& record : records)
        data_.file_paths.push_back({record.callers, record.sampled.calls, record.sampled.ticks, true});
    }
  }

  void add(const format::Stretches& record) { defined_site(record.site).stretches = record.total; }

  void add(const format::Suspension& record) {
    data_.suspended += record.ticks;
    if (record.site != 0) suspended_at_[record.site] += record.ticks;
  }

  void add_kernel_time(std::string_view record) {
    const auto fixed = take<format::KernelTime>(record);
    if (fixed.cause > format::KernelCause::device_sleep || !(fixed.seconds > 0 && fixed.seconds < 1e12))
      return;
    data_.kernel_times.push_back(
        {defined_caller(fixed.callers), fixed.cause, take_texts(fixed, record).first, fixed.seconds});
  }

  // A rank that was killed while it thinned the entries has some twice, and some beyond the limit.
  void add_instances() {
    using format::Instances;
    for (std::string_view record : instances_) {
      take<format::RecordHeader>(record);
      const auto [limit, count] = take<std::array<std::uint64_t, 2>>(record);
      data_.instance_limit = limit;
      for (std::uint64_t i = 0; i < count; ++i) {
        const auto entry = take<Instances::Entry>(record);
        if (entry.site != 0 && entry.site <= sites_by_id_.size() &&
            Instances::hash_of(entry.communicator, entry.number) <= limit)
          data_.instances.push_back(entry);
      }
    }
    const auto name = [](const Instances::Entry& entry) {
      return std::pair(entry.communicator, entry.number);
    };
    auto& all = data_.instances;
    std::ranges::sort(all, {}, name);
    const auto is_same = [&](const auto& one, const auto& other) { return name(one) == name(other); };
    all.erase(std::unique(all.begin(), all.end(), is_same), all.end());
  }

  void add(const format::Durations& record) {
    if (record.shift + std::uint64_t{record.calls.size()} >= 64)
      throw_damaged("a site's durations are out of range");
    SiteData& site = defined_site(record.site);
    site.waiting_for_sends = record.for_sends;
    site.durations.reserve(record.calls.size() -
                           static_cast<std::size_t>(std::ranges::count(record.calls, 0)));
    for (std::size_t i = 0; i < record.calls.size(); ++i) {
      if (record.calls[i] != 0) site.durations.push_back({Ticks{1} << (record.shift + i), record.calls[i]});
    }
  }

  template <std::size_t kLength>
  static std::string text_of(const std::array<char, kLength>& text) {
    return {text.begin(), std::ranges::find(text, '\0')};
  }

  void add_files() {
    std::map<std::string, FileData> by_path;
    for (const format::File& record : files_) {
      if ((record.ticks | record.bytes_read | record.bytes_written | record.opens) == 0) continue;
      by_path.try_emplace(text_of(record.path), FileData{text_of(record.path)})
          .first->second.add(
              {"", data_.time.seconds(record.ticks), record.bytes_read, record.bytes_written, record.opens});
    }
    for (auto& [path, file] : by_path) data_.files.push_back(std::move(file));
    std::ranges::stable_sort(data_.files, std::greater(), &FileData::seconds);
  }

  void add(const format::FileCall& record) {
    if (record.since == 0 || record.operation > format::FileOperation::looking_up) return;
    data_.file_call = {record.thread, record.operation, record.since, text_of(record.path)};
  }

  void add(const format::Cpus& record) {
    std::vector<int> cpus;
    for (std::size_t word = 0; word < record.words.size(); ++word) {
      for (std::uint64_t bits = record.words[word]; bits != 0; bits &= bits - 1)
        cpus.push_back(static_cast<int>(64 * word) + std::countr_zero(bits));
    }
    data_.cpus = number_ranges(cpus);
  }

  format::Header header_;
  Ticks last_known_;
  Texts timers_;
  Texts modules_;
  std::map<std::uint32_t, std::pair<std::string, MetricValue>> metrics_;
  std::vector<std::string_view> intervals_;
  std::vector<std::string_view> instances_;
  std::vector<std::string_view> stacks_;
  std::map<std::uint32_t, Ticks> suspended_at_;
  std::vector<format::Path> paths_;
  std::vector<format::File> files_;
  RankData data_;
  std::vector<SiteData*> sites_by_id_;
};

}  // namespace

RankData parse_rank_data(std::string_view block, Details details) {
  const format::Header header = checked_header(block, details);
  Parser parser(header);
  format::for_each_record(block.substr(0, header.used), [&](Kind kind, std::string_view record) {
    if (is_wanted(kind, details)) parser.read(kind, record);
  });
  return parser.finish();
}

}  // namespace taushim
