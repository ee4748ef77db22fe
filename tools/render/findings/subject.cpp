#include "tools/render/findings/subject.hpp"

#include "tools/render/ranking.hpp"

namespace taushim {
namespace {

// A demangled template function begins with the type that it returns.
std::string_view without_return_type(std::string_view function) {
  if (!function.ends_with('>') || function.find("operator") != std::string_view::npos) return function;
  int depth = 0;
  for (std::size_t at = function.size(); at-- > 0;) {
    depth += function[at] == '>' || function[at] == ')'   ? 1
             : function[at] == '<' || function[at] == '(' ? -1
                                                          : 0;
    if (depth == 0 && function[at] == ' ') return function.substr(at + 1);
  }
  return function;
}

}  // namespace

std::string brief_name(const Place& place) {
  const std::string whole = place.function();
  if (whole.starts_with('[')) return whole.substr(1, whole.size() - 2);
  const std::string function(without_return_type(whole));
  // A template's arguments can fill several lines. Python's `<module>` and C++'s `operator<` have none.
  const std::size_t open = function.find('<'), close = function.rfind('>');
  const bool has_arguments =
      open != 0 && open < close && close != std::string::npos && function.find("operator") > open;
  return has_arguments ? function.substr(0, open + 1) + "..." + function.substr(close) : function;
}

std::string name_and_line(const Place& place) {
  return place.line != 0 ? fmt::format("{} ({})", brief_name(place), place.where()) : brief_name(place);
}

std::string Subject::ranks_that(std::string_view verb) const {
  return fmt::format("{} {}{}", capitalized(name_ranks(finding.ranks)), verb,
                     finding.ranks.size() == 1 ? "s" : "");
}

std::string Subject::cost() const {
  const auto& [began, ended] = finding.dates;
  const std::string when = began && ended ? fmt::format(", from {} to {} into the run",
                                                        readable_seconds(*began), readable_seconds(*ended))
                           : began        ? fmt::format(", from {} into the run", readable_seconds(*began))
                           : ended        ? fmt::format(", in the run's first {}", readable_seconds(*ended))
                                          : "";
  return fmt::format("That takes {}{} of all ranks' time{}.", finding.is_estimate ? "about " : "",
                     readable_share(finding.seconds / total), when);
}

std::string Subject::amount() const {
  return fmt::format("{} of {}", readable_total(finding.seconds), readable_total(total));
}

std::string Subject::amount(double own, std::string_view what) const {
  if (own > 0.99 * finding.seconds) return fmt::format("{} {}", amount(), what);
  return fmt::format("{}: {} {}, and {} waiting for that", amount(), readable_total(own), what,
                     readable_total(finding.seconds - own));
}

std::string Subject::site(std::size_t other_sites) const {
  const CallSite& call = finding.site;
  const bool has_only_address = !call.place.caller.empty() && call.place.caller == call.place.address;
  return (has_only_address ? call.function + in_place() : call.where()) +
         (other_sites == 0 ? "" : " and " + counted(other_sites, "other site"));
}

std::string Subject::in_place() const {
  return finding.site.place.caller.empty() ? "" : " in " + name_and_line(finding.site.place);
}

std::string Subject::others_wait() const {
  if (!finding.late_rank) return "";
  return std::ssize(finding.ranks) < job.ranks
             ? " while the others wait"
             : fmt::format(", and wait for rank {}, which takes longest", *finding.late_rank);
}

std::string Subject::hosts() const {
  constexpr std::size_t kMostNames = 3;
  const auto& all = finding.hosts;
  const std::string names = fmt::to_string(fmt::join(first_of(all, kMostNames), ", "));
  return all.size() <= kMostNames
             ? names
             : fmt::format("{} and {}", names, counted(all.size() - kMostNames, "more host"));
}

std::string Subject::advice(const std::string& for_user, const std::string& for_developer) const {
  if (for_developer.empty()) return for_user;
  if (!for_user.empty())
    return fmt::format("{} {}: {}", for_user, finding.has_source() ? "In the source" : "For its developers",
                       for_developer);
  return finding.has_source()
             ? capitalized(for_developer)
             : "No setting cures this, so tell the program's developers. For them: " + for_developer;
}

}  // namespace taushim
