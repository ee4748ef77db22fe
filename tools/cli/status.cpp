#include <algorithm>
#include <thread>

#include "core/base/text.hpp"
#include "tools/analysis/symbols/resolver.hpp"
#include "tools/cli/commands.hpp"
#include "tools/render/data/status_json.hpp"
#include "tools/render/text/ending_text.hpp"
#include "tools/render/text/status_text.hpp"

namespace taushim {
namespace {

// Seconds to wait before reading the job's state again, or zero if another reading would add nothing.
double pause_before_next_look(const status::JobStatus& status, bool is_first) {
  const auto& [job, diagnosis, ending] = status;
  constexpr double kSlack = 0.5;
  // A rank that has been silent this long is gone, since nodes' clocks are not expected to differ so much.
  constexpr double kSurelyGoneSeconds = 3600;
  double pause = 0;
  for (const status::RankState& rank : job.ranks) {
    if (rank.presence == status::Presence::finished || rank.presence == status::Presence::unknown) continue;
    const bool is_elsewhere = !status::presence_here(rank.process) && rank.silence < kSurelyGoneSeconds;
    if (rank.presence != status::Presence::running && !is_elsewhere) continue;
    const double beat = rank.process.beat_ms / 1e3 + kSlack;
    const bool may_poll =
        std::any_of(rank.threads.begin(), rank.threads.end(), [](const status::ThreadState& thread) {
          return thread.may_be_polling && thread.activity == status::Activity::computing;
        });
    if (is_first && (is_elsewhere || may_poll)) pause = std::max(pause, beat);
    if (ending.is_failure()) continue;
    if (is_first && diagnosis.has_young_cycle) pause = std::max(pause, beat + status::kSettledSeconds);
    // A doubt passes with time, or else the cycle ends. So look again soon.
    if (!diagnosis.cycles.empty() || diagnosis.may_be_locked) pause = std::max(pause, beat);
  }
  return pause;
}

struct StatusCommand {
  std::string run;
  std::string format = "text";
  std::string output;
  bool each = false;
  double wait = 5;

  void add_to(CLI::App& app) {
    CLI::App& command = *app.add_subcommand(
        "status", "Show what each rank of a running or dead job is doing, and who is waited for");
    add_run_argument(command, run);
    add_format_options(command, {"text", "json"}, format, output);
    command.add_flag("--each", each, "Give every thread a line of its own");
    command.add_option("--wait", wait, "The most seconds to go on looking, while there is doubt")
        ->check(CLI::Range(0.0, 86400.0))
        ->capture_default_str();
    command.callback([this] { execute(); });
  }

  void execute() const {
    const Run opened = open_run(run);
    using Seconds = std::chrono::duration<double>;
    const auto look = [&](const status::JobState* earlier) {
      return status::JobStatus(
          status::look_at(opened.folder(), opened.world_size(), resolve_frames, earlier));
    };
    status::JobStatus now = look(nullptr);
    const auto deadline = std::chrono::steady_clock::now() + Seconds(wait);
    for (bool is_first = true;; is_first = false) {
      const auto start = std::chrono::steady_clock::now();
      const Seconds pause =
          std::min(Seconds(pause_before_next_look(now, is_first)), Seconds(deadline - start));
      if (pause <= Seconds(0)) break;
      std::this_thread::sleep_for(pause);
      now = look(&now.job);
    }
    const auto out = open_output(output);
    if (format == "json") {
      status::write_json(*out, opened.folder(), now);
    } else {
      out->print("{}: {}, {}\n", printable(opened.folder().native()), counted(now.job.ranks.size(), "rank"),
                 status::job_phase(now.job));
      for (const std::string& line : status::status_lines(now, !each)) out->print("{}\n", line);
    }
    out->finish();
  }
};

}  // namespace

void add_status_command(CLI::App& app) {
  static StatusCommand status;
  status.add_to(app);
}

}  // namespace taushim
