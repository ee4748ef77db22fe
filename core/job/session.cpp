#include "core/job/session.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "core/base/guest.hpp"
#include "core/data/run_layout.hpp"
#include "core/job/exchange.hpp"
#include "core/job/finalizer.hpp"
#include "core/metadata/collect.hpp"
#include "core/settings/sources.hpp"
#include "core/status/process.hpp"

namespace taushim {
namespace {

constexpr std::string_view kNoFiles = "no results will be saved";

Path working_folder() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

Settings read_settings(const Environment& environment, Notices& complaints) {
  ParsedSettings parsed = load_settings(environment, Path(program_invocation_name).parent_path());
  for (const std::string& complaint : parsed.complaints) complaints.add(complaint);
  return std::move(parsed.settings);
}

}  // namespace

Session* Session::instance() noexcept {
  static Session* const session = []() noexcept -> Session* {
    const GuestScope guest;
    try {
      auto* const made = new Session;
      pthread_atfork(nullptr, nullptr, [] { instance()->recorder().abandon(); });
      std::atexit([] { instance()->checkpoint(); });
      return made;
    } catch (const std::exception&) {
      Notices notices;
      notices.attempt("the program runs unmeasured", [] { throw; });
      notices.say_all();
      return nullptr;
    }
  }();
  return session;
}

Session::Session()
    : process_(getpid()),
      environment_(current_environment()),
      start_folder_(working_folder()),
      settings_(read_settings(environment_, complaints_)),
      recorder_(recorder_options()) {}

RecorderOptions Session::recorder_options() {
  RecorderOptions options;
  if (settings_.clock == ClockChoice::automatic) options.clock = best_clock_source();
  if (settings_.callsite_depth > 1 && notices_.attempt("TAU_CALLSITE_DEPTH is ignored", [] { Unwinder(); })) {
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

void Session::claim_folder(const Launch& launch) {
  folder_ = notices_.attempt(kNoFiles, [&] {
    const Launch named{launch.id, settings_.job_id.empty() ? launch.name : settings_.job_id,
                       launch.id_repeats};
    return claim_run_folder((start_folder_ / settings_.dir).lexically_normal(), named);
  });
  notices_.attempt(kNoFiles, [&] {
    destinations_ =
        Destinations::prepare(folder_ ? folder_->path : Path(), start_folder_, settings_, notices_);
  });
  if (folder_ && folder_->made_here) destinations_.set_earlier_files_aside(settings_, notices_);
}

void Session::before_init(bool wants_to_communicate) noexcept {
  const GuestScope guest;
  wants_to_communicate_ = wants_to_communicate;
  threads_before_init_ = status::count_threads();
  notices_.attempt(kNoFiles, [&] {
    launch_ = identify_launch(environment_);
    if (!launch_ && !settings_.job_id.empty()) launch_ = Launch{settings_.job_id, settings_.job_id, true};
    if (!launch_) return;
    claim_folder(*launch_);
    if (folder_ && wants_to_communicate && !settings_.all_ranks) roll_call_.emplace(folder_->path);
  });
}

void Session::attach_file(int rank) {
  const Path path = layout::rank_file(destinations_.run, rank);
  if (access(path.c_str(), F_OK) == 0) {
    destinations_ = {};
    throw std::runtime_error(
        fmt::format("{} is another launch's; give each its own TAUSHIM_JOB_ID", path.native()));
  }
  recorder_.journal_files().open_in(destinations_.run, rank);
  live_file_ = std::make_unique<LiveFile>(recorder_, path, settings_, threads_before_init_);
}

bool Session::after_init(int rank, int world_size, const Metadata& mpi_metadata,
                         capture::FindOpenSite find_open_site) noexcept {
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  world_size_ = world_size;
  const bool signed_by_all =
      roll_call_ &&
      notices_.attempt("no roll call", [&] { return roll_call_->everyone_signed(rank, world_size); })
          .value_or(false);
  const bool everyone = wants_to_communicate_ && (settings_.all_ranks || signed_by_all || world_size == 1);

  notices_.attempt("no metadata", [&] {
    recorder_.set_rank(rank, world_size);
    const format::Header& header = recorder_.block().header();
    const Timebase time(header.first_clock, header.last_clock, header.epoch_offset_ns);
    recorder_.add_metadata(mpi_metadata);
    recorder_.add_metadata(collect_metadata(environment_, settings_, time.epoch_microseconds(0)));
    if (!launch_) claim_folder(unique_launch());
  });
  if (settings_.sampling) {
    notices_.attempt("TAU_SAMPLING is ignored", [&] {
      sampler_ = std::make_unique<Sampler>(recorder_, settings_.sample_period, find_open_site);
    });
  }
  if (folder_) notices_.attempt("a rank's live data is not saved", [&] { attach_file(rank); });

  if (!everyone) notices_.attempt("no summary", [&] { explain_solitude(world_size); });
  // Other ranks' complaints nearly always repeat rank 0's; those that do not are said at the end.
  if (!everyone) notices_.take(complaints_);
  if (everyone && rank == 0) complaints_.say_all();
  say_notices(notices_);
  notices_.take(complaints_);
  return everyone;
}

void Session::begin(ThreadRecorder& thread, Network* network) noexcept {
  if (network == nullptr) return recorder_.mark_init_end(thread);
  teamwork_.emplace(*network, recorder_);
  teamwork_->begin(thread, settings_, destinations_.run,
                   [this](std::string_view cause) { complain("rounds of views are lost", cause); });
}

Path Session::profile_folder() {
  const std::lock_guard lock(mutex_);
  return world_size_ == 0 ? Path() : destinations_.profiles;
}

void Session::complain(std::string_view topic, std::string_view detail) noexcept {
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

void Session::set_metadata(const std::string& key, const std::string& value) {
  constexpr std::size_t kMostBytes = 16 << 20;
  constexpr std::size_t kBytesAroundAPair = 128;
  if (recorder_.is_stopped()) return;
  const std::lock_guard lock(mutex_);
  const auto known = metadata_changes_.pairs.find(key);
  const bool is_new = known == metadata_changes_.pairs.end();
  const std::size_t bytes = metadata_bytes_ + value.size() + (is_new ? key.size() + kBytesAroundAPair : 0) -
                            (is_new ? 0 : known->second.size());
  if (bytes > kMostBytes) {
    recorder_.count_drop();
    throw std::runtime_error("pairs past 16 MiB in all are left out");
  }
  metadata_bytes_ = bytes;
  metadata_changes_.pairs[key] = value;
  // So that a job that is killed has it, with its first value.
  if (is_new) recorder_.add_metadata({{key, value}});
}

RankData Session::read_back() {
  RankData rank = recorder_.read_back();
  const std::lock_guard lock(mutex_);
  for (const auto& [key, value] : metadata_changes_.pairs) rank.metadata[key] = value;
  return rank;
}

void Session::merge_metadata_now() {
  if (teamwork() == nullptr) return;
  const Metadata own = unless_it_throws([&] { return read_back().metadata; }).value_or(Metadata());
  const std::lock_guard lock(mutex_);
  if (!metadata_changes_.early_merge)
    metadata_changes_.early_merge = MetadataMerge::run(teamwork_->network().control(), own);
}

void Session::explain_solitude(int world_size) {
  if (world_size == 1 || !wants_to_communicate_) return;
  if (!launch_) {
    notices_.add(
        "this launcher gives no job id, so each rank writes a folder of its own; set TAUSHIM_JOB_ID to a "
        "name for the run");
  } else if (roll_call_) {
    notices_.add(
        "merge skipped",
        fmt::format(
            "not every rank has the shim and can write to {}, so the merge and the summary are skipped; "
            "`taushim report` reads the ranks that are there",
            destinations_.run.native()));
  }
}

void Session::say_notices(Notices& notices) {
  if (world_size_ == 1) return notices.say_all();
  // Without an id, the ranks of a node still share the launcher's daemon as their parent.
  const pid_t parent = getppid();
  notices.say_once_per_node(launch_ ? std::string_view(launch_->id) : format::bytes_of(parent));
}

void Session::checkpoint() noexcept {
  if (getpid() != process_ || recorder_.is_stopped()) return;
  const GuestScope guest;
  // An exit from a signal handler or another thread must not wait for work that will never end.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && live_file_) live_file_->bring_up_to_date();
}

void Session::finish(bool still_works) noexcept {
  if (getpid() != process_) return;
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  if (recorder_.is_stopped() || world_size_ == 0) return;
  if (sampler_ && Sampler::has_stepped_aside())
    notices_.add("sampling ended early, when the application took SIGURG");
  sampler_.reset();
  recorder_.stop();
  Teamwork* const team = still_works && teamwork_ ? &*teamwork_ : nullptr;
  std::atomic_ref(recorder_.block().header().flags) |= format::finalized;
  if (live_file_) live_file_->hand_over();
  if (team != nullptr) team->end();

  const auto block = notices_.attempt("a rank's results are lost", [&] {
    if (const auto cause = recorder_.journal_files().failure())
      notices_.add("trace", "the trace ends early: " + *cause);
    return recorder_.block().copy();
  });
  Alone alone;
  write_results(block ? std::string_view(*block) : std::string_view(), metadata_changes_, settings_,
                destinations_, team != nullptr ? team->network().control() : alone, notices_);
  say_notices(notices_);
  live_file_.reset();  // Only now, since it also watches for a hang in the steps above.
}

}  // namespace taushim
