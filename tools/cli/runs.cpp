#include "core/base/text.hpp"
#include "tools/analysis/run/run_search.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/dates.hpp"
#include "tools/cli/trace/trace_options.hpp"
#include "tools/render/store/record_of.hpp"
#include "tools/render/store/store_view.hpp"

namespace taushim {
namespace {

struct RunChoice {
  std::map<std::string, std::string> fields;
  double since = -HUGE_VAL;
  double until = HUGE_VAL;
  /// The options as they were typed.
  std::vector<std::string> words;

  void add_to(CLI::App& command) {
    trace::add_parsed_option(command, "--since", "Only runs from this date on, as in 2026-03-01 or 30d",
                             [this](auto& text) {
                               since = period_in(text).first;
                               words.push_back("since " + text);
                             });
    trace::add_parsed_option(command, "--until", "Only runs until the end of this date", [this](auto& text) {
      until = period_in(text).second;
      words.push_back("until " + text);
    });
    for (const std::string field : {"user", "account", "program", "job", "finding"}) {
      trace::add_parsed_option(command, "--" + field, "Only the runs of this " + field,
                               [this, field](const std::string& text) {
                                 fields[field] = field == "program" ? Path(text).filename().native() : text;
                                 words.push_back(fmt::format("{} {}", field, text));
                               });
    }
  }

  [[nodiscard]] bool has(const RunRow& row) const {
    const bool is_dated = std::isfinite(since) || std::isfinite(until);
    return (!is_dated || (row.start > 0 && row.start >= since && row.start < until)) &&
           std::ranges::all_of(fields, [&](const auto& field) {
             return field.first == "job" ? row.is_of_job(field.second)
                                         : field_of(row, field.first) == field.second;
           });
  }
};

// A store has many rows, and a list shows the words of few of their causes.
void drop_unused_words(RunRow& row) {
  if (std::ranges::count(row.causes, "unused_cpus", &RunCause::kind) != 0) return;
  for (RunCause& cause : row.causes) {
    if (&cause == row.first_finding() || &cause == row.main_cause()) continue;
    std::string().swap(cause.text);
    std::string().swap(cause.where);
  }
}

struct RunsCommand {
  std::string folder;
  OutputOptions output;
  std::string order;
  std::string field;
  bool wants_history = false;
  bool wants_hosts = false;
  RunChoice choice;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("runs", "List the runs under a folder, with what they lost and why");
    command.add_option("DIR", folder, "Searched at any depth (default: TAUSHIM_DIR, or here)");
    output.add_to(command, {"text", "csv", "json", "html"});
    command.add_option("--sort", order, "Oldest or worst first (default: date, or lost with --by)")
        ->transform(
            CLI::IsMember({"date", "name", "lost", "gain", "time", "ranks", "efficiency"}, CLI::ignore_case));
    command.add_option("--by", field, "A row for each, with its commonest cause and the cure")
        ->transform(CLI::IsMember({"user", "account", "program", "finding"}, CLI::ignore_case));
    command.add_flag("--history", wants_history, "When a program's speed changed, and what differed then")
        ->excludes("--by");
    command.add_flag("--hosts", wants_hosts, "The hosts that are slow in the jobs of several users")
        ->excludes("--by", "--history");
    choice.add_to(command);
    command.callback([this] { execute(); });
  }

  [[nodiscard]] double sort_key(const RunRow& run) const {
    if (order == "name") return 0;
    if (order.empty() || order == "date") return run.start;
    if (run.is_damaged()) return HUGE_VAL;
    if (order == "lost") return -run.core_hours_lost();
    if (order == "gain") return -run.gain_core_hours();
    if (order == "time") return -run.seconds;
    return order == "ranks" ? -run.ranks : run.efficiency;
  }

  [[nodiscard]] std::vector<const RunRow*> sorted_rows(const StoreView& view) const {
    std::vector<const RunRow*> rows = addresses_of(view.rows);
    std::ranges::stable_sort(rows, {}, [&](const RunRow* row) { return sort_key(*row); });
    return rows;
  }

  [[nodiscard]] std::vector<RunGroup> sorted_groups(const StoreView& view) const {
    std::vector<RunGroup> groups = groups_by(view.rows, field);
    if (order == "name") std::ranges::sort(groups, {}, &RunGroup::name);
    if (order == "gain")
      std::ranges::stable_sort(groups, {}, [](const RunGroup& group) { return -group.totals.gain; });
    return groups;
  }

  // The steps of a job share its allocation whether they are chosen or not, so all rows are read first.
  void read_into(StoreView& view, std::span<const std::string> folders) const {
    const bool needs_hosts = wants_hosts || output.format == "html";
    HostPaces paces;
    view.rows.reserve(folders.size());
    view.reader.for_each(folders, needs_hosts ? RunRecord::Depth::hosts : RunRecord::Depth::row,
                         [&](RunRecord&& record) {
                           if (needs_hosts && choice.has(record.row))
                             paces.add(view.rows.size(), record.hosts);
                           drop_unused_words(record.row);
                           view.rows.push_back(std::move(record.row));
                         });
    share_allocations(view.rows);
    view.slow_hosts = paces.slow_hosts(view.rows);
    view.paced_hosts = paces.hosts();
    std::erase_if(view.rows, [&](const RunRow& row) { return !choice.has(row); });
  }

  void execute() const {
    if (!field.empty() && !order.empty() && order != "name" && order != "lost" && order != "gain")
      throw CLI::ValidationError("--sort", "with --by it takes name, lost or gain");
    if (choice.until < choice.since) throw CLI::ValidationError("--until", "it lies before --since");
    const Path top = folder.empty() ? store_here().top() : path_of_run(folder);
    const FoundRuns found = runs_under(top);
    const StoreReader reader(record_of_run);
    StoreView view{.reader = reader, .top = output.top};
    read_into(view, found.folders);
    const auto out = open_output(output.file);
    if (output.format == "html") {
      write_store_page(*out, view, fmt::to_string(fmt::join(choice.words, ", ")));
    } else if (wants_hosts) {
      write_slow_hosts(*out, view, output.format);
    } else if (wants_history) {
      write_history(*out, view, output.format);
    } else if (!field.empty()) {
      write_run_groups(*out, view, sorted_groups(view), field, output.format);
    } else {
      write_run_list(*out, view, sorted_rows(view), output.format);
    }
    out->finish();
    for (const std::string& error : found.errors) say(error);
    if (found.folders.empty()) {
      say(fmt::format("there is no run under {}; `taushim run -- mpirun -n 4 ./app` makes one",
                      top.native()));
    } else if (view.rows.empty()) {
      say(fmt::format("none of the {} under {} is chosen by: {}", counted(found.folders.size(), "run"),
                      top.native(), fmt::join(choice.words, ", ")));
    }
  }
};

}  // namespace

void add_runs_command(CLI::App& app) {
  static RunsCommand command;
  command.add_to(app);
}

}  // namespace taushim
