#include "tools/render/wording.hpp"

#include <fmt/format.h>

#include <array>

#include "core/base/text.hpp"

namespace taushim {
namespace {

std::string bound_of(const CallSite& call) {
  return call.place.line == 0 ? call.where() : call.place.where();
}

}  // namespace

std::string name_ranks(const std::vector<int>& ranks) {
  constexpr std::size_t kLongest = 32;
  const std::string list = number_ranges(ranks);
  if (list.size() <= kLongest) return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", list);
  return fmt::format("{} ranks ({},...)", ranks.size(), list.substr(0, list.rfind(',', kLongest)));
}

std::string readable_share(double share) {
  return fmt::format("{:.{}f}%", 100 * share, share < 0.00995 ? 1 : 0);
}

std::string readable_total(double seconds) {
  constexpr double kHour = 3600;
  return seconds < kHour ? readable_seconds(seconds) : fmt::format("{:.1f} h", seconds / kHour);
}

std::string readable_count(double count) {
  std::string digits = fmt::format("{:.0f}", count);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string opens_and_names(double opens, double files, double name_calls) {
  std::vector<std::string> parts;
  if (opens > 0)
    parts.push_back(fmt::format("{} open{} of about {} file{}", readable_count(opens), opens == 1 ? "" : "s",
                                readable_count(files), files == 1 ? "" : "s"));
  if (name_calls > 0)
    parts.push_back(fmt::format("{} call{} on names, such as stat and rename", readable_count(name_calls),
                                name_calls == 1 ? "" : "s"));
  return fmt::to_string(fmt::join(parts, ", and "));
}

std::string readable_value(Unit unit, double value) {
  if (unit == Unit::seconds) return readable_seconds(value);
  return unit == Unit::bytes ? readable_bytes(whole_number(value)) : readable_count(value);
}

std::string_view name_of(WaitKind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"late_sender",  "late_receiver",  "all_to_all",
                                                      "early_reduce", "late_broadcast", "imbalance"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string describe(const Activity& activity, const SiteIndex& index) {
  if (activity.before == kNoSite) return "";
  if (activity.in_mpi) return "in " + index.site(activity.before).where();
  return "computing " +
         between(activity.after == kNoSite ? std::nullopt : std::optional(index.site(activity.after)),
                 index.site(activity.before));
}

std::string describe(const CriticalStep& step, const SiteIndex& index) {
  return (step.in_mpi ? "in " : "computing before ") + index.site(step.site).where();
}

std::string between(const std::optional<CallSite>& after, const CallSite& before) {
  if (!after) return "before " + bound_of(before);
  if (bound_of(*after) != bound_of(before))
    return fmt::format("between {} and {}", bound_of(*after), bound_of(before));
  return fmt::format("from one {} to the next", before.where());
}

std::string name_late_rank(int rank) {
  return rank == kUnknownRank ? "another rank" : fmt::format("rank {}", rank);
}

std::string_view name_of_file(std::string_view path) { return path.empty() ? "(other files)" : path; }

std::string brief_path(const CallPath& path, std::size_t first, std::size_t outer_steps) {
  constexpr std::ptrdiff_t kMostSteps = 7;
  const auto outer = static_cast<std::ptrdiff_t>(outer_steps);
  std::vector<std::string> steps;
  for (std::size_t at = first; at < path.size(); ++at) {
    const Place& place = path[at].place;
    std::string step = place.line != 0 ? place.brief() : place.function();
    if (steps.empty() || steps.back() != step) steps.push_back(std::move(step));
  }
  if (std::ssize(steps) > kMostSteps)
    *steps.erase(steps.begin() + outer, steps.end() - (kMostSteps - outer)) = "...";
  return fmt::to_string(fmt::join(steps, " > "));
}

std::string capitalized(std::string text) { return text.replace(0, 1, upper_case(text.substr(0, 1))); }

void write_more(Output& out, std::uint64_t all, std::size_t shown) {
  if (all > shown) out.print("and {} more (--top N shows them)\n", all - shown);
}

}  // namespace taushim
