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
  live_file_ = std::make_unique<LiveFile>(recorder_, path, settings_);
}

bool Session::after_init(int rank, int world_size, const Metadata& mpi_metadata) noexcept {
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
  if (folder_) notices_.attempt("a rank's live data is not saved", [&] { attach_file(rank); });

  if (!everyone) notices_.attempt("no summary", [&] { explain_solitude(world_size); });
  // Other ranks' complaints nearly always repeat rank 0's; those that do not are said at the end.
  if (!everyone) notices_.take(complaints_);
  if (everyone && rank == 0) complaints_.say_all();
  say_notices();
  notices_.take(complaints_);
  return everyone;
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

void Session::say_notices() {
  if (world_size_ == 1) return notices_.say_all();
  // Without an id, the ranks of a node still share the launcher's daemon as their parent.
  const pid_t parent = getppid();
  notices_.say_once_per_node(launch_ ? std::string_view(launch_->id) : format::bytes_of(parent));
}

void Session::checkpoint() noexcept {
  if (getpid() != process_ || recorder_.is_stopped()) return;
  const GuestScope guest;
  // An exit from a signal handler or another thread must not wait for work that will never end.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && recorder_.stamp_clock() && live_file_) live_file_->bring_up_to_date();
}

void Session::finish(Transport* peers) noexcept {
  if (getpid() != process_) return;
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  if (recorder_.is_stopped() || world_size_ == 0) return;
  recorder_.stop();
  recorder_.block().header().flags |= format::finalized;
  live_file_.reset();

  const auto block = notices_.attempt("a rank's results are lost", [&] {
    if (const auto cause = recorder_.journal_files().failure())
      notices_.add("trace", "the trace ends early: " + *cause);
    return recorder_.block().copy();
  });
  Alone alone;
  write_results(block ? std::string_view(*block) : std::string_view(), settings_, destinations_,
                peers != nullptr ? *peers : alone, notices_);
  say_notices();
}

}  // namespace taushim
