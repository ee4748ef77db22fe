#include "core/runtime/job/process_measurement.hpp"

#include <pthread.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "core/base/guest.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/runtime/helpers/helper_program.hpp"
#include "core/runtime/job/end/results.hpp"
#include "core/runtime/job/start/left_alone.hpp"
#include "core/runtime/messages/exchange.hpp"
#include "core/runtime/observe/kernel/kernel_accounts.hpp"
#include "core/runtime/observe/surroundings/process_metadata.hpp"
#include "core/runtime/observe/surroundings/transport.hpp"
#include "core/settings/sources.hpp"

namespace taushim {
namespace {

constexpr std::string_view kNoFiles = "no results will be saved";

Path working_folder() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

// Empty without a run's folder.
Path exits_file_in(const Path& run) {
  utsname system{};
  uname(&system);
  return run.empty() ? Path() : layout::exits_file(run, digest(system.nodename));
}

Settings read_settings(const Environment& environment, Notices& complaints) {
  const auto read_files = [environment, program_folder = Path(program_invocation_name).parent_path(),
                           site_file = site_file_for(command_path())] {
    return load_settings(environment, program_folder, site_file);
  };
  std::optional<ParsedSettings> with_files =
      complaints.attempt("files of settings are ignored", [&] { return request_files(read_files); });
  ParsedSettings parsed = with_files ? std::move(*with_files) : parse_settings(environment);
  throw_if_left_alone(parsed.settings);
  for (const std::string& complaint : parsed.complaints) complaints.add(complaint);
  return std::move(parsed.settings);
}

}  // namespace

ProcessMeasurement* ProcessMeasurement::instance() noexcept {
  static ProcessMeasurement* const measurement = []() noexcept -> ProcessMeasurement* {
    const GuestScope guest;
    // Throwing needs malloc, or the emergency pool that the C++ runtime has just taken from malloc.
    void* volatile const probe = std::malloc(1024);
    if (probe == nullptr) return say("the program runs unmeasured: out of memory"), nullptr;
    std::free(probe);
    StoreThread* store = nullptr;
    try {
      FileRequestRunner::of_process() = store = new StoreThread(Settings().store_timeout);
      auto* const made = new ProcessMeasurement(*store);
      pthread_atfork(
          keep_out_of_loader, [] { allow_into_loader(false); },
          [] {
            allow_into_loader(true);
            instance()->recorder().clock().abandon();
          });
      on_exit(
          [](int status, void* /*unused*/) {
            // The parent sees only the lowest byte.
            instance()->note_departure(format::Departure::exit, static_cast<std::uint8_t>(status));
            if (instance()->is_in_forked_child()) return;
            const GuestScope scope;
            instance()->life().note_exit(status);
          },
          nullptr);
      return made;
    } catch (const LeftAlone&) {
      // The program runs unmeasured, as the settings ask.
    } catch (const std::exception&) {
      Notices notices;
      notices.attempt("the program runs unmeasured", [] { throw; });
      notices.say_all();
    }
    if (store != nullptr) store->rest();
    return nullptr;
  }();
  return measurement;
}

ProcessMeasurement::ProcessMeasurement(StoreThread& store)
    : process_(getpid()),
      environment_(current_environment()),
      start_folder_(working_folder()),
      store_(store),
      settings_(read_settings(environment_, complaints_)),
      recorder_(recorder_options()) {
  limit_store(ranks_of_launch(environment_));
  store_.rest();
}

// The timeout grows with the job, because all ranks use the file server at the same time.
void ProcessMeasurement::limit_store(int world_size) {
  store_.set_limit(settings_.store_timeout + std::chrono::milliseconds(world_size));
}

// A rank may have to wait while another finds names, and while the ranks before it write their files.
std::chrono::microseconds ProcessMeasurement::limit_at_end() const {
  const std::chrono::seconds for_trace(settings_.trace ? 3600 : 0);
  return 20 * settings_.store_timeout + std::chrono::milliseconds(10LL * world_size_) +
         settings_.symbol_timeout + for_trace;
}

RecorderOptions ProcessMeasurement::recorder_options() {
  RecorderOptions options;
  options.times_every_call = settings_.timing == TimingMode::exact;
  if (settings_.clock == ClockChoice::automatic) options.clock = best_clock_source();
  if (settings_.callsite_depth > 1 && notices_.attempt("TAU_CALLSITE_DEPTH is ignored", load_libunwind)) {
    options.stack_depth = settings_.callsite_depth;
  }
  options.excludes = [this](std::string_view timer) {
    return !starts_or_ends_mpi(timer) && settings_.selection.excludes(timer);
  };
  if (settings_.trace) {
    options.journal_limit = settings_.trace_limit;
    options.journal_buffer = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(8ULL * settings_.max_records, settings_.trace_limit / 8));
  }
  return options;
}

void ProcessMeasurement::prepare_destinations() noexcept {
  const std::optional<RunFolder>& folder = rendezvous_.folder();
  notices_.attempt(kNoFiles, [&] {
    destinations_ = Destinations::prepare(folder ? folder->path : Path(), start_folder_, settings_, notices_);
    if (!folder) return;
    recorder_.block().header().run_id = folder->run_id;
    abort_flag_.keep_in(layout::abort_file(folder->path));
    if (folder->made_here) destinations_.set_earlier_files_aside(settings_, notices_);
  });
}

void ProcessMeasurement::before_init(Meeting meeting) noexcept {
  const GuestScope guest;
  life_.note_start_of_init();
  unless_it_throws([&] { return threads_before_init_ = kernel::threads(); });
  std::erase_if(threads_before_init_, OwnThread::is_ours);
  notices_.attempt(kNoFiles, [&] { rendezvous_.begin(environment_, start_folder_, meeting); });
  if (rendezvous_.launch()) prepare_destinations();
}

void ProcessMeasurement::attach_file() {
  try {
    rendezvous_.claim_rank(rank_);
  } catch (const std::runtime_error&) {
    destinations_ = {};
    throw;
  }
  if (!notices_.attempt("the trace is lost",
                        [&] { recorder_.journal_files().open_in(destinations_.run, rank_); }))
    recorder_.block().disown_journals();
  live_file_ = std::make_shared<LiveFile>(recorder_, destinations_.run, settings_,
                                          static_cast<std::uint32_t>(threads_before_init_.size()),
                                          rendezvous_.node().group());
}

void ProcessMeasurement::prepare_stacks() noexcept {
  const bool samples = settings_.sampling || settings_.sampling_mode == SamplingMode::automatic;
  if (!samples) find_open_site_ = nullptr;
  try {
    if (samples || settings_.callers) load_libunwind();
    if (settings_.callers) recorder_.callers().begin_paths();
  } catch (const std::exception&) {
    find_open_site_ = nullptr;
    notices_.attempt("there are no callers and no samples", [] { throw; });
  }
  try {
    if (const auto python = PythonStack::find()) recorder_.callers().use_python(*python);
  } catch (const std::exception& error) {
    recorder_.annotations().add_note(error.what());
  }
}

void ProcessMeasurement::start_observing(ThreadRecorder& thread) noexcept {
  notices_.attempt("time outside MPI is not looked into", [&] {
    if (observer_ == nullptr) {
      std::set<pid_t> foreign = kernel::threads();
      std::erase_if(foreign, [&](pid_t id) { return threads_before_init_.contains(id); });
      const bool acts_for_node =
          rendezvous_.node().group() ? !rendezvous_.node().file_made_here().empty() : rank_ == 0;
      observer_ = std::make_unique<Observer>(recorder_, thread, intervals_, settings_, foreign,
                                             find_open_site_, acts_for_node);
    }
    observer_->start();
    FileCalls::of_process().start(recorder_, thread);
  });
}

void ProcessMeasurement::after_init(int rank, int world_size, bool has_world, const Metadata& mpi_metadata,
                                    signal_samples::FindOpenSite find_open_site) noexcept {
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  rank_ = rank;
  world_size_ = world_size;
  find_open_site_ = find_open_site;
  recorder_.block().header().rank = rank;
  recorder_.block().header().world_size = world_size;
  recorder_.clock().stamp();
  limit_store(world_size);
  notices_.attempt("no metadata", [&] {
    const format::Header& header = recorder_.block().header();
    const Timebase time(header.first_clock, header.last_clock, header.epoch_offset_ns);
    recorder_.annotations().add_metadata(mpi_metadata);
    recorder_.annotations().add_metadata(mpi_channels());
    recorder_.annotations().add_metadata(
        collect_metadata(environment_, settings_, time.epoch_microseconds(0)));
  });
  if (rendezvous_.needs_own_folder(world_size)) {
    notices_.attempt(kNoFiles, [&] { rendezvous_.take_own_folder(environment_, start_folder_); });
    prepare_destinations();
  }
  prepare_stacks();
  if (has_world) rendezvous_.take_roll(rank, world_size);
  if (!destinations_.run.empty()) notices_.attempt("a rank's live data is not saved", [&] { attach_file(); });
  if (destinations_.run.empty())
    notices_.attempt(kNoFiles, [&] { recorder_.journal_files().close("there is no folder to hold it"); });
}

void ProcessMeasurement::expect(Meeting meeting) noexcept {
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  rendezvous_.expect(meeting);
}

bool ProcessMeasurement::meet(Meeting meeting, RollCallMessages& messages) noexcept {
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  const bool has_everyone = rendezvous_.meet(meeting, rank_, world_size_, messages);
  say_start_up_notices(has_everyone);
  return has_everyone;
}

// Other ranks' warnings about settings nearly always repeat rank 0's. Any that differ are printed at the end.
void ProcessMeasurement::say_start_up_notices(bool has_everyone) noexcept {
  if (!has_everyone) notices_.take(complaints_);
  if (has_everyone && rank_ == 0) complaints_.say_all();
  say_notices(notices_);
  notices_.take(complaints_);
}

void ProcessMeasurement::begin_collective_services(Network& network, Meeting meeting) noexcept {
  CollectiveServices& services = service_storage_[meeting.is_world() ? 1 : 0].emplace(network, recorder_);
  services.begin(settings_, meeting.is_world(), destinations_.run, [this](std::string_view cause) {
    if (!store_.has_stalled()) return complain("rounds of views are lost", cause);
    Notices stall;
    say_notices(stall);
  });
  services_ = &services;
  // Until the job ends, a rank waits for others only in the program's own TAUg collectives, with no limit.
  abort_flag_.limit_waits({});
}

void ProcessMeasurement::start_run(ThreadRecorder& thread) noexcept {
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  if (recorder_.block().header().init_end == 0) {
    // With sessions, the roll call has not ended yet, so these warnings have not been printed.
    if (rank_ == 0) complaints_.say_all();
    if (!unless_it_throws(OwnThread::is_costly_to_start).value_or(false)) store_.rest();
    thread.record().in_calls_before_init_end = thread.time_in_calls();
    tcp_bytes_before_ = unless_it_throws(tcp_bytes_sent);
    life_.note_end_of_init();
    recorder_.clock().mark_init_end();
    start_observing(thread);
  } else if (recorder_.block().header().finalize_begin != 0) {
    recorder_.clock().reopen_run();
    start_observing(thread);
    if (!live_file_ && !destinations_.run.empty()) {
      notices_.attempt("a rank's live data is not saved", [&] {
        // Mapping the block anew would lose what other threads record meanwhile.
        Settings settings = settings_;
        settings.live = LiveMode::snapshot;
        live_file_ = std::make_shared<LiveFile>(recorder_, destinations_.run, settings);
      });
    }
  }
  if (CollectiveServices* const services = services_) services->start_views();
}

Path ProcessMeasurement::profile_folder() {
  const std::lock_guard lock(mutex_);
  return world_size_ == 0 ? Path() : destinations_.profiles;
}

void ProcessMeasurement::complain(std::string_view topic, std::string_view detail) noexcept {
  constexpr std::size_t kMostTopics = 20;
  if (is_in_forked_child()) return;
  const GuestScope guest;
  const std::lock_guard lock(complaints_mutex_);
  if (complained_of_.contains(topic) || complained_of_.size() == kMostTopics) return;
  Notices now;
  now.attempt(topic, [&] {
    complained_of_.emplace(topic);
    now.add(topic, fmt::format("{}{}{}", topic, detail.empty() ? "" : ": ", detail));
  });
  say_notices(now);
}

void ProcessMeasurement::set_metadata(const std::string& key, const std::string& value) {
  constexpr std::size_t kMostBytes = 16 << 20;
  constexpr std::size_t kBytesAroundAPair = 128;
  if (recorder_.is_stopped()) return;
  const std::lock_guard lock(mutex_);
  const auto known = metadata_changes_.pairs.find(key);
  const bool is_new = known == metadata_changes_.pairs.end();
  const std::size_t bytes = metadata_bytes_ + value.size() + (is_new ? key.size() + kBytesAroundAPair : 0) -
                            (is_new ? 0 : known->second.size());
  if (bytes > kMostBytes) {
    recorder_.annotations().count_drop();
    throw std::runtime_error("pairs past 16 MiB in all are left out");
  }
  metadata_bytes_ = bytes;
  metadata_changes_.pairs[key] = value;
  // The live block gets the key's first value, so that a job that is killed still has the key.
  if (is_new) recorder_.annotations().add_metadata({{key, value}});
}

RankData ProcessMeasurement::read_back() {
  RankData rank = recorder_.read_back();
  const std::lock_guard lock(mutex_);
  for (const auto& [key, value] : metadata_changes_.pairs) rank.metadata[key] = value;
  return rank;
}

void ProcessMeasurement::merge_metadata_now() {
  CollectiveServices* const services = collective_services();
  if (services == nullptr) return;
  const Metadata own = unless_it_throws([&] { return read_back().metadata; }).value_or(Metadata());
  const std::lock_guard lock(mutex_);
  if (!metadata_changes_.early_merge)
    metadata_changes_.early_merge = MetadataMerge::run(services->network().control(), own);
}

void ProcessMeasurement::say_notices(Notices& notices) noexcept {
  if (store_.has_stalled()) notices.add_stall();
  if (world_size_ == 1) return notices.say_all();
  // If the launch has no id, the parent process identifies it: a node's ranks share the launcher's daemon.
  const pid_t parent = getppid();
  const std::optional<Launch>& launch = rendezvous_.launch();
  notices.say_once_per_node(launch ? std::string_view(launch->id) : format::bytes_of(parent));
}

void ProcessMeasurement::checkpoint() noexcept {
  if (getpid() != process_ || recorder_.is_stopped()) return;
  const GuestScope guest;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !live_file_) return;
  unless_it_throws(
      [&] { return request_files([file = live_file_] { return file->bring_up_to_date(), true; }); });
}

void ProcessMeasurement::note_departure(format::Departure how, int code) noexcept {
  if (getpid() != process_ || recorder_.is_stopped()) return;
  const GuestScope guest;
  // The lock's holder may be the thread that a signal has interrupted.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && observer_) observer_->note_departure(how, code);
  if (lock && live_file_) live_file_->bring_up_to_date_for_exit();
}

void ProcessMeasurement::finish(Ending ending) noexcept {
  // A program may open and close sessions in a loop. Past this limit, only the live file is kept current.
  constexpr int kMostRewrites = 8;  // The note below repeats this number.
  if (getpid() != process_) return;
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  if (recorder_.is_stopped() || world_size_ == 0) return;
  CollectiveServices* const services = services_.exchange(nullptr);
  std::atomic_ref(recorder_.block().header().flags) |= format::finalized;
  if (ending == Ending::provisional && services == nullptr && results_written_ >= kMostRewrites)
    return recorder_.annotations().add_note(
        "MPI ended more than 8 times, and TAU's files cover only the first 8 unless MPI_Finalize came later");

  FileCalls::of_process().stop();
  if (observer_) {
    if (const std::string notice = observer_->stop(); !notice.empty()) notices_.add(notice);
  }
  if (!recorder_.clock().is_trusted())
    recorder_.annotations().add_note(
        "the kernel rejected the cycle counter while the job ran, so times may be wrong",
        NoteKind::hides_calls);
  if (const auto bytes = tcp_bytes_before_ ? unless_it_throws(tcp_bytes_sent) : std::nullopt)
    recorder_.annotations().set_metric(metrics::kTcpBytesSent, std::max(0.0, *bytes - *tcp_bytes_before_));
  ending == Ending::final ? recorder_.set_state(RunClock::State::stopped) : recorder_.clock().stamp();
  life_.note_results(unless_it_throws([&] { return exits_file_in(destinations_.run); }).value_or(Path()));
  unless_it_throws([&] { return intervals_.end_interval(); });
  NodeFiles node;
  notices_.attempt("a rank's live data is not saved", [&] {
    node = {.ranks_on_node = ranks_on_node(environment_), .shared_file = rendezvous_.node().file_made_here()};
    if (live_file_) node.own_file = request_files([file = live_file_] { return file->hand_over(); });
  });
  if (live_file_) live_file_->stop_saving();
  if (services != nullptr) services->end();
  if (services == nullptr && ending == Ending::provisional && world_size_ != 1) rendezvous_.leave();
  notices_.take(complaints_);
  if (store_.has_stalled()) notices_.add_stall();

  const auto block = notices_.attempt("a rank's results are lost", [&] {
    if (const auto cause = recorder_.journal_files().failure(); cause && !store_.has_stalled())
      notices_.add("trace", "the trace ends early: " + *cause);
    return recorder_.block().copy();
  });
  const Writing writing = has_merged_             ? Writing::after_merge
                          : results_written_ != 0 ? Writing::again
                                                  : Writing::first;
  has_merged_ |= services != nullptr;
  SingleRankTransport single_rank;
  Transport& peers =
      services != nullptr && !abort_flag_.is_raised() ? services->network().control() : single_rank;
  RankData identity{.rank = rank_, .world_size = world_size_, .run_id = recorder_.block().header().run_id};
  write_results({settings_, destinations_, peers, notices_, std::move(identity)},
                block ? *block : std::string_view(), metadata_changes_, writing, node);
  ++results_written_;
  say_notices(notices_);
  // The live file is destroyed last, since it also watches for a hang in the steps above. Joining its threads
  // may stall, so that is a file request. If the request cannot be made, the threads are left running.
  if (auto* const file = live_file_ ? new (std::nothrow) std::shared_ptr(std::move(live_file_)) : nullptr)
    unless_it_throws([&] { return request_files([file] { return delete file, true; }); });
  store_.rest();
}

}  // namespace taushim
