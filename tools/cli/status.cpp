#include <algorithm>
#include <thread>

#include "core/base/text.hpp"
#include "tools/analysis/symbols/resolver.hpp"
#include "tools/cli/commands.hpp"
#include "tools/render/data/status_json.hpp"
#include "tools/render/text/status_text.hpp"

namespace taushim {
namespace {

// Seconds to wait before reading the job's state again, or zero if a second reading would add nothing.
double pause_before_second_look(const status::JobState& job, const status::Diagnosis& diagnosis) {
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
    if (is_elsewhere || may_poll) pause = std::max(pause, beat);
    if (diagnosis.has_young_cycle) pause = std::max(pause, beat + status::kSettledSeconds);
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
    command
        .add_option("--wait", wait, "The most seconds to wait for a second look, where one look leaves doubt")
        ->check(CLI::Range(0.0, 86400.0))
        ->capture_default_str();
    command.callback([this] { execute(); });
  }

  void execute() const {
    const Run opened = open_run(run);
    status::JobState job = status::look_at(opened.folder(), opened.world_size(), resolve_frames);
    status::Diagnosis diagnosis = status::diagnose(job);
    if (const double pause = std::min(wait, pause_before_second_look(job, diagnosis)); pause > 0) {
      std::this_thread::sleep_for(std::chrono::duration<double>(pause));
      job = status::look_at(opened.folder(), opened.world_size(), resolve_frames, &job);
      diagnosis = status::diagnose(job);
    }
    const auto out = open_output(output);
    if (format == "json") {
      status::write_json(*out, opened.folder(), job, diagnosis);
    } else {
      out->print("{}: {}, {}\n", printable(opened.folder().native()), counted(job.ranks.size(), "rank"),
                 status::job_phase(job));
      for (const std::string& line : status::state_lines(job.ranks, diagnosis.collectives, !each))
        out->print("{}\n", line);
      for (const std::string& line : status::finding_lines(job, diagnosis)) out->print("{}\n", line);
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
