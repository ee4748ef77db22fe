#include "tools/report/report.hpp"

#include "tools/report/tau/tau_results.hpp"
#include "tools/report/waits/traced.hpp"
#include "tools/report/wording.hpp"
#include "tools/trace/run_trace.hpp"

namespace taushim {
namespace {

// Nothing if the profile's estimate is the better guide, with the reason in the survey's notes.
std::optional<WaitStates> waits_from_trace(Run& run, Survey& survey) {
  constexpr double kLeastCoverage = 0.9;
  const auto give_up = [&](std::string_view reason) {
    survey.notes.push_back(fmt::format("waits are estimated from the profile, since {}", reason));
    return std::nullopt;
  };
  if (survey.traced_ranks == 0) return std::nullopt;
  if (survey.traced_ranks < survey.summary.ranks) return give_up("some ranks were not traced");
  try {
    const trace::Trace trace = trace::trace_of(run);
    const double coverage = coverage_of(trace);
    if (coverage < kLeastCoverage)
      return give_up(fmt::format("the trace covers only {} of the run", readable_share(coverage)));
    WaitStates states = traced_waits(trace, survey.index);
    if (coverage < 1)
      states.notes.push_back(
          fmt::format("waits are those of the first {} of the run", readable_share(coverage)));
    return states;
  } catch (const std::runtime_error& error) {
    return give_up(fmt::format("the trace cannot be read: {}", error.what()));
  }
}

}  // namespace

Run open_results(const Path& path) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) return {path, open_tau_file(path)};
  // Ours come first, since PROFILEDIR may have put their TAU files here too.
  if (const auto run = newest_run_at(path)) return Run(*run);
  if (auto profiles = open_tau_folder(path)) return {path, std::move(profiles)};
  throw std::runtime_error(
      fmt::format("{} is not a taushim run and holds none, nor any TAU profile", path.native()));
}

Report::Report(Run results, std::size_t most_rows)
    : run(std::move(results)), top(most_rows), survey(survey_of(run, top)) {}

void Report::analyze() {
  WaitStates estimate = estimate_waits(survey);
  std::optional<WaitStates> traced = waits_from_trace(run, survey);
  diagnosis = diagnose(survey, estimate, traced ? *traced : estimate);
  waits = traced ? std::move(*traced) : std::move(estimate);
  survey.notes.insert(survey.notes.end(), waits.notes.begin(), waits.notes.end());
}

}  // namespace taushim
