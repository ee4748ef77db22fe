#include "tools/cli/job_lookout.hpp"

#include <fmt/format.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/run/run.hpp"
#include "tools/analysis/symbols/resolver.hpp"
#include "tools/render/text/ending_text.hpp"

namespace taushim {
namespace {

using Words = std::vector<std::string>;

// Packages extend these names, as in mpirun.openmpi.
Words::const_iterator launcher_in(const Words& command) {
  return std::ranges::find_if(command, [](const std::string& word) {
    const std::string name = Path(word).stem();
    return std::ranges::count(std::array{"mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun"},
                              name) != 0;
  });
}

// Zero if the command does not say.
int processes_launched_by(const Words& command) {
  for (auto word = launcher_in(command); word != command.end(); ++word) {
    for (const std::string_view option : {"-np", "--np", "-n", "--ntasks=", "--ntasks"}) {
      if (!word->starts_with(option)) continue;
      const bool is_apart = *word == option && word + 1 != command.end();
      if (const auto count = integer_in(is_apart ? word[1] : word->substr(option.size()))) return *count;
    }
  }
  return 0;
}

// Slurm before 23.02 does not tell a job when its time ends, but can be asked why it has ended.
bool has_slurm_timed_out() {
  const char* const job = std::getenv("SLURM_JOB_ID");
  if (job == nullptr || std::getenv("SLURM_JOB_END_TIME") != nullptr) return false;
  unsetenv("LD_PRELOAD");
  return trim(output_of({"squeue", "--noheader", "--states=all", "--format=%r", "--jobs", job}, 3)) ==
         "TimeLimit";
}

}  // namespace

JobLookout::JobLookout(Words command, Path folder, const Path& shim)
    : command_(std::move(command)),
      folder_(std::move(folder)),
      earlier_runs_(runs()),
      id_(fmt::format("{}.{}", epoch_nanoseconds(), getpid())),
      loads_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  setenv(kCommandIdVariable, id_.c_str(), 1);
  inotify_add_watch(loads_, (shim.parent_path() / "taushim" / "libtaushim-core.so").c_str(),
                    IN_OPEN | IN_ONESHOT);
}

JobLookout::~JobLookout() { close(loads_); }

std::set<std::string> JobLookout::runs() const {
  try {
    std::set<std::string> names = names_in(folder_);
    std::erase_if(names, [](const std::string& name) { return !name.starts_with(layout::kRunPrefix); });
    return names;
  } catch (const std::runtime_error&) {
    return {};  // The job makes the folder, or says why it cannot.
  }
}

std::optional<Path> JobLookout::last_own_run(const std::set<std::string>& names) const {
  std::optional<std::pair<std::int64_t, Path>> last;
  for (const std::string& name : names) {
    if (earlier_runs_.contains(name)) continue;
    if (const LaunchFile launch = LaunchFile::of(folder_ / name); launch.command_id == id_)
      last = std::max(last, std::optional(std::pair(launch.start, folder_ / name)));
  }
  return last ? std::optional(last->second) : std::nullopt;
}

void JobLookout::tell_ending(const Path& run, const ChildEnd& end) const {
  constexpr int kStatusOfTimeout = 124;
  // MPICH's launcher exits with zero when it is told to end.
  const bool has_failed = end.status() != 0 || end.signal_received != 0;
  if (has_failed) {
    const status::CommandEnd command{
        .time = static_cast<double>(epoch_nanoseconds()) / 1e9,
        .status = end.status(),
        .signal_received = end.signal_received,
        .is_launcher = launcher_in(command_) != command_.end(),
        .saw_oom_kill = group_ && group_->oom_kills() > earlier_oom_kills_,
        .is_out_of_time =
            (Path(command_.front()).filename() == "timeout" && end.status() == kStatusOfTimeout) ||
            ((end.signal_received == SIGTERM || end.status() > 128) && has_slurm_timed_out())};
    command.save(run);
  } else if (!is_absent(layout::summary_file(run))) {
    return;
  }
  // A launcher that is told to end may leave before its ranks have.
  const int ranks = Run(run).world_size();
  status::JobState job = status::look_at(run, ranks, resolve_frames);
  for (int tries = 0; has_failed && job.is_live() && tries < 10; ++tries) {
    usleep(200'000);
    job = status::look_at(run, ranks, resolve_frames);
  }
  const status::JobStatus status(std::move(job));
  if (!status.ending.is_failure()) return;
  std::ranges::for_each(status::text_of(status).lines(), say);
  say(fmt::format("see `taushim report {}`", run.native()));
}

void JobLookout::say_that_none_was_seen(const ChildEnd& end) const {
  say(fmt::format("no MPI job was seen: the command made no run in {}", folder_.native()));
  if (const int copies = processes_launched_by(command_); copies > 1 && end.status() == 0) {
    return say(
        fmt::format("the launcher ran {} copies of a program that never started MPI, so each did the whole "
                    "job by itself: use the "
                    "program's MPI build. Only an MPI that is linked statically would have gone unseen",
                    copies));
  }
  say("a job is seen when it calls MPI_Init in a shared MPI library, as in `taushim run -- mpirun -n 4 "
      "./app`; one that waits in a queue makes its run later");
}

void JobLookout::tell_of(const ChildEnd& end) const noexcept {
  try {
    const std::set<std::string> names = runs();
    if (const std::optional<Path> run = last_own_run(names)) return tell_ending(*run, end);
    inotify_event event{};
    if (read(loads_, &event, sizeof event) <= 0 && std::ranges::includes(earlier_runs_, names) &&
        !WIFSIGNALED(end.wait_status))
      say_that_none_was_seen(end);
  } catch (const std::exception& error) {
    say(error.what());
  }
}

}  // namespace taushim
