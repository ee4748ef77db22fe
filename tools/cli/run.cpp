#include "tools/cli/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/guest.hpp"
#include "tools/cli/child_process.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/job_lookout.hpp"

namespace taushim {
namespace {

Path find_shim() {
  Path shim =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / "libtaushim.so";
  if (access(shim.c_str(), R_OK) != 0) throw_file_error("read", shim);
  if (shim.native().find_first_of(" :") != std::string::npos) {
    throw std::runtime_error(fmt::format(
        "LD_PRELOAD cannot hold {}: move taushim to a path with no blank or colon", shim.native()));
  }
  return shim;
}

// Whether a launcher started us as a rank, as in `mpirun -n 4 taushim run -- ./app`. The application must
// then replace this process, to be the launcher's child.
bool is_one_rank() {
  constexpr std::array kRankVariables = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
                                         "SLURM_STEP_ID",        "PALS_RANKID", "ALPS_APP_PE",
                                         "FLUX_TASK_RANK"};
  return std::ranges::any_of(kRankVariables, [](const char* name) { return getenv(name) != nullptr; });
}

struct RunCommand {
  std::vector<std::string> words;
  bool trace = false;
  bool sample = false;
  std::string name;
  std::string folder;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("run", "Run a command with the shim preloaded: taushim run -- mpirun -n 4 ./app");
    command.add_flag("--trace", trace, "Record every call in order (TAU_TRACE)");
    command.add_flag("--sample", sample,
                     "Take samples by any means, and add them to TAU's profiles (TAU_SAMPLING)");
    command.add_option("--name", name, "Call the run's folder taushim-NAME (TAUSHIM_JOB_ID)")
        ->type_name("NAME")
        ->check([](const std::string& text) {
          const bool is_valid =
              !text.empty() && parse_settings({{"TAUSHIM_JOB_ID", text}}).complaints.empty();
          return is_valid ? ""
                          : "expected a name of up to 200 bytes without a slash; --dir chooses the folder";
        });
    command.add_option("--dir", folder, "Make the run's folder in this one (TAUSHIM_DIR)")->type_name("DIR");
    command.callback([this] { execute(); });
  }

  void execute() const {
    if (words.empty()) throw CLI::RequiredError("A command to run");
    const Path here = std::filesystem::current_path();
    if (trace) setenv("TAU_TRACE", "1", 1);
    if (sample) setenv("TAU_SAMPLING", "1", 1);
    if (!name.empty()) setenv("TAUSHIM_JOB_ID", name.c_str(), 1);
    if (!folder.empty()) setenv("TAUSHIM_DIR", folder_from(here, folder).c_str(), 1);

    const std::string shim = find_shim();
    const std::string others(value_of(current_environment(), "LD_PRELOAD"));
    // The shim goes last in LD_PRELOAD, since a sanitizer's runtime must come first.
    if (others.find("libtaushim.so") == std::string::npos)
      setenv("LD_PRELOAD", (others.empty() ? shim : others + ":" + shim).c_str(), 1);

    if (is_one_rank()) become(words);
    if (settings_here().settings.disable) {
      say("TAUSHIM_DISABLE is on, so the command runs unmeasured");
      become(words);
    }
    const JobLookout lookout(words, folder_from(here, store_here().folder_at(std::time(nullptr))), shim);
    const ChildEnd end = run_to_end(words);
    if (end.status() != kNotFound && end.status() != kNotExecutable) lookout.tell_of(end);
    end.imitate();
  }
};

}  // namespace

std::vector<std::string> take_users_command(std::vector<std::string>& words) {
  if (words.empty() || words[0] != "run") return {};
  auto end = words.begin() + 1;
  while (end != words.end() && *end != "--" && end->starts_with('-')) {
    const bool has_value = *end == "--name" || *end == "--dir";
    if (++end != words.end() && has_value && *end != "--") ++end;
  }
  std::vector<std::string> command(end != words.end() && *end == "--" ? end + 1 : end, words.end());
  words.erase(end, words.end());
  return command;
}

void add_run_command(CLI::App& app, std::vector<std::string> command) {
  static RunCommand run;
  run.words = std::move(command);
  run.add_to(app);
}

}  // namespace taushim
