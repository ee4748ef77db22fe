#include "tools/formats/trace_source.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "tools/analysis/trace/run_trace.hpp"
#include "tools/formats/tau/trace_input.hpp"

namespace taushim::trace {

RankList::RankList(std::string_view text) {
  const auto rank_in = [](std::string_view word) { return integer_in(trim(word)).value_or(-1); };
  for (const std::string_view item : split(text, ',')) {
    const std::size_t dash = item.find('-');
    const int first = rank_in(item.substr(0, dash));
    const int last = dash == std::string_view::npos ? first : rank_in(item.substr(dash + 1));
    if (first < 0 || last < first) throw std::invalid_argument("ranks such as 0-3,7");
    ranges_.emplace_back(first, last);
  }
  if (ranges_.empty()) throw std::invalid_argument("ranks such as 0-3,7");
}

bool RankList::contains(int rank) const {
  return is_all() || std::any_of(ranges_.begin(), ranges_.end(),
                                 [&](auto range) { return range.first <= rank && rank <= range.second; });
}

Input::Input(const std::vector<Path>& paths, const std::vector<Path>& tables) {
  std::vector<Path> traces;
  std::error_code ignored;
  for (const Path& path : paths) {
    const bool is_folder = is_directory(path, ignored);
    if (const auto run = is_folder && paths.size() == 1 ? newest_run_at(path) : std::nullopt) {
      run_ = std::make_unique<Run>(*run);
      return;
    }
    const std::vector<Path> found = is_folder ? traces_in(path) : std::vector{path};
    if (found.empty()) {
      throw std::runtime_error(fmt::format("{} holds no {}tautrace.N.C.T.trc file", path.native(),
                                           paths.size() == 1 ? "taushim run and no " : ""));
    }
    traces.insert(traces.end(), found.begin(), found.end());
  }
  files_ = std::make_unique<TauTraces>(traces, tables);
}

Trace Input::load(const Cut& cut) {
  Trace trace = run_ ? trace_of(*run_) : trace_of(*files_);
  if (const auto missing = run_ ? run_->missing_ranks() : std::vector<int>(); !missing.empty()) {
    trace.warnings.push_back(fmt::format("there is no data for {} {}", missing.size() == 1 ? "rank" : "ranks",
                                         number_ranges(missing)));
  }
  std::vector<int> ranks = run_ && trace.processes.empty() ? run_->ranks() : std::vector<int>();
  for (const auto& [rank, process] : trace.processes) ranks.push_back(rank);
  if (std::none_of(ranks.begin(), ranks.end(), [&](int rank) { return cut.ranks.contains(rank); }))
    throw std::runtime_error("--ranks names none of the ranks that there are: " + number_ranges(ranks));
  if (!trace.locations.empty() && cut.window.from > length_of(trace)) {
    throw std::runtime_error("--from lies past the end of the trace, which lasts " +
                             readable_seconds(static_cast<double>(length_of(trace)) / 1e9));
  }
  std::erase_if(trace.locations,
                [&](const Location& location) { return !cut.ranks.contains(location.rank); });
  return trace;
}

Trace Input::load_events(const Cut& cut) {
  Trace trace = load(cut);
  if (trace.locations.empty()) {
    throw std::runtime_error(fmt::format("{} has no trace; run the job with TAU_TRACE=1",
                                         (run_ ? run_->folder() : files_->paths.front()).native()));
  }
  return trace;
}

void say_some(const std::vector<std::string>& lines) {
  constexpr std::size_t kMost = 20;
  for (std::size_t i = 0; i < std::min(lines.size(), kMost); ++i) say(lines[i]);
  if (lines.size() > kMost) say(fmt::format("and {} more like these", lines.size() - kMost));
}

void say_findings(const Trace& trace, const Timeline::Totals& totals) {
  say_some(trace.faults);
  say_some(trace.warnings);
  say_some(totals.warnings);
}

}  // namespace taushim::trace
