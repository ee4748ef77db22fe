#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/summary/summary_text.hpp"
#include "tools/report/call_kinds.hpp"
#include "tools/report/findings/detectors.hpp"
#include "tools/report/wording.hpp"

namespace taushim {
namespace {

constexpr double kLeastFindingShare = 0.05;
// A few time slices: the scheduler alone can take that much from any run.
constexpr double kLeastSecondsPerRank = 0.01;
constexpr std::size_t kMostFindings = 5;

// Only ranks that exchange something can wait for one another.
bool has_seen_communication(const JobSummary& summary) {
  return std::ranges::any_of(summary.calls, [](const auto& call) {
    return kind_of_call(call.first) != CallKind::local ||
           call.second.bytes_sent + call.second.bytes_received != 0;
  });
}

// Nothing if the lack of findings means that the run is healthy.
std::optional<std::string> doubt_about(const JobSummary& summary) {
  if (!summary.complete()) return "No findings in what was measured, but the run is incomplete.";
  if (const auto spots = blind_spots_of(summary); !spots.empty())
    return fmt::format("No verdict: {}.", spots.front());
  if (summary.measured.most * kLeastFindingShare < kLeastSecondsPerRank) {
    return fmt::format("No findings, but a run of {} is too short to judge.",
                       readable_seconds(summary.measured.most));
  }
  if (!has_seen_communication(summary)) return "No verdict: no MPI calls that communicate were seen.";
  return std::nullopt;
}

}  // namespace

bool Inquiry::matters(double seconds) const {
  const JobSummary& summary = survey.summary;
  return seconds >= kLeastFindingShare * summary.measured.sum &&
         seconds >= kLeastSecondsPerRank * summary.ranks;
}

std::string Inquiry::share_of_run(double seconds, const std::vector<int>& ranks) const {
  // Several threads of a rank can each lose the same second.
  return readable_share(
      std::min(1.0, seconds / static_cast<double>(ranks.size()) / survey.summary.measured.most));
}

std::string Inquiry::total(double seconds, const std::vector<int>& ranks) {
  return readable_total(seconds) + (ranks.size() == 1 ? "" : fmt::format(" over {} ranks", ranks.size()));
}

std::string ranks_that(const std::vector<int>& ranks, std::string_view verb) {
  return fmt::format("{} {}{}", capitalized(name_ranks(ranks)), verb, ranks.size() == 1 ? "s" : "");
}

Diagnosis diagnose(const Survey& survey, const WaitStates& estimate, const WaitStates& waits) {
  Inquiry inquiry{survey};
  for (const SiteProfile& site : survey.sites) inquiry.unexplained.push_back(site.totals.seconds.sum);
  if (survey.summary.measured.most > 0 && survey.summary.inconsistent_ranks == 0) {
    find_polling(inquiry, waits);
    find_slow_io(inquiry);
    find_tiny_messages(inquiry, estimate);
    find_waiting(inquiry, waits);
    find_early_finishers(inquiry);
    find_shared_cores(inquiry, estimate);
    find_costly_communication(inquiry, !waits.is_estimate);
  }
  std::vector<Finding>& findings = inquiry.findings;
  std::stable_sort(findings.begin(), findings.end(), [](auto& a, auto& b) { return a.seconds > b.seconds; });
  findings.resize(std::min(findings.size(), kMostFindings));
  if (const std::size_t count = findings.size(); count != 0)
    return {std::move(findings), counted(count, "finding") + (count == 1 ? "." : ", the costliest first.")};
  if (auto doubt = doubt_about(survey.summary)) return {{}, std::move(*doubt)};
  return {{},
          fmt::format("No findings: the run is healthy. No fault that we look for costs {} of it.",
                      readable_share(kLeastFindingShare)),
          true};
}

}  // namespace taushim
