#include <algorithm>

#include "core/format/rank_file.hpp"
#include "tools/formats/tau/parsing.hpp"

namespace taushim::tau {
namespace {

// Names by id. The ids are doubles because they are parsed with the other numbers of a row.
struct Definitions {
  std::map<double, std::string> metrics;
  std::map<double, std::pair<std::string, std::string>> timers;
  std::map<double, std::string> events;
};

class MergedProfileParser {
 public:
  void read_block(const pugi::xml_node& block) {
    for (const pugi::xml_node& element : block.children()) {
      const std::string_view name = element.name();
      if (name == "definitions") define(element);
      if (name == "thread") read_thread(element);
      if (name == "profile") read_profile(element);
    }
  }

  std::map<int, RankProfile> finish() {
    if (ranks_.empty()) throw FormatError("it has no <thread>, so it is no TAU profile");
    for (const auto& [id, thread] : threads_) {
      if (thread->timers.empty())
        throw FormatError(fmt::format("thread {} has no <profile> with timers", id));
    }
    return std::move(ranks_);
  }

 private:
  void define(const pugi::xml_node& element) {
    Definitions& into = definitions_[element.attribute("thread").value()];
    for (const pugi::xml_node& entry : element.children()) {
      const std::string_view kind = entry.name();
      const double id = entry.attribute("id").as_int(-1);
      if (kind == "metric") into.metrics[id] = entry.child_value("name");
      if (kind == "event") into.timers[id] = {entry.child_value("name"), entry.child_value("group")};
      if (kind == "userevent") into.events[id] = entry.child_value("name");
    }
  }

  // A thread's own definition, or else the job's.
  template <class Value>
  const Value& defined(const std::string& thread, std::map<double, Value> Definitions::*table, double id) {
    for (const std::string& scope : {thread, std::string("*")}) {
      const auto& entries = definitions_[scope].*table;
      if (const auto found = entries.find(id); found != entries.end() && found->first == id)
        return found->second;
    }
    throw FormatError(fmt::format("thread {} uses the id {}, which is not defined", thread, id));
  }

  void read_thread(const pugi::xml_node& element) {
    const int rank = element.attribute("node").as_int(-1);
    if (rank < 0) throw FormatError("a <thread> has no node number");
    ThreadProfile& thread = ranks_[rank][element.attribute("thread").as_uint()];
    threads_[element.attribute("id").value()] = &thread;
    add_attributes(thread.metadata, element.child("metadata"));
  }

  static std::vector<double> rows_of(const pugi::xml_node& element, std::size_t width) {
    std::vector<double> numbers = numbers_in(element.child_value());
    if (numbers.size() % width != 0)
      throw FormatError(fmt::format("a row of <{}> lacks numbers", element.name()));
    return numbers;
  }

  void read_profile(const pugi::xml_node& element) {
    const std::string id = element.attribute("thread").value();
    const auto found = threads_.find(id);
    if (found == threads_.end())
      throw FormatError(fmt::format("the profile of thread {} has no <thread> before it", id));
    // Snapshots are cumulative, so each replaces the one before.
    ThreadProfile& thread = *found->second = {.metadata = found->second->metadata};

    const pugi::xml_node intervals = element.child("interval_data");
    std::vector<std::string> metrics;
    for (const double metric : numbers_in(intervals.attribute("metrics").value()))
      metrics.push_back(defined(id, &Definitions::metrics, metric));
    const std::size_t width = 3 + 2 * metrics.size();
    const std::size_t column = 3 + 2 * time_metric_among(metrics);
    const std::vector<double> timers = rows_of(intervals, width);
    for (std::size_t row = 0; row < timers.size(); row += width) {
      const auto& [name, group] = defined(id, &Definitions::timers, timers[row]);
      add_timer_row(thread, name, group,
                    {timers[row + 1], timers[row + 2], timers[row + column], timers[row + column + 1]});
    }
    constexpr std::size_t kEventWidth = 6;
    const std::vector<double> events = rows_of(element.child("atomic_data"), kEventWidth);
    for (std::size_t row = 0; row < events.size(); row += kEventWidth) {
      add_event_row(thread, defined(id, &Definitions::events, events[row]), &events[row + 1]);
    }
  }

  std::map<std::string, Definitions> definitions_;
  std::map<std::string, ThreadProfile*> threads_;
  std::map<int, RankProfile> ranks_;
};

// The file is a series of <profile_xml> elements, one for each thread or snapshot. They are parsed one at a
// time, so the size of the file needs no limit.
std::map<int, RankProfile> parse_elements(InputStream& in, bool may_end_early) {
  constexpr std::string_view kEnd = "</profile_xml>";
  constexpr std::size_t kLongestElement = std::size_t{256} << 20;
  MergedProfileParser parser;
  std::string text;
  bool is_in_cdata = false;
  for (std::ptrdiff_t line = 1; !in.peek(1).empty();) {
    const bool is_first = in.position() == 0;
    const std::string_view piece = in.take_through(kEnd, kLongestElement - text.size(), "XML element");
    if (may_end_early && !is_first && !piece.ends_with(kEnd)) break;
    text += piece;
    // Inside a CDATA section, as in the metadata's command line, the end tag is only text.
    const std::size_t opening = piece.rfind("<![CDATA[") + 1, closing = piece.rfind("]]>") + 1;
    if (opening != closing) is_in_cdata = opening > closing;
    if (is_in_cdata && !in.peek(1).empty()) continue;
    std::ranges::replace(text, '\0', ' ');  // TAU leaves a NUL after each rank's part.
    pugi::xml_document document;
    const auto result = parse_xml(document, text, pugi::parse_fragment);
    const auto end = result ? text.end() : text.begin() + std::min(result.offset, std::ssize(text));
    line += std::count(text.begin(), end, '\n');
    if (!result) throw FormatError(fmt::format("line {}: bad XML: {}", line, result.description()));
    for (const pugi::xml_node& block : document.children("profile_xml")) parser.read_block(block);
    text.clear();
  }
  return parser.finish();
}

}  // namespace

std::map<int, RankProfile> parse_merged_profile(InputStream& in) { return parse_elements(in, false); }

// A job that was killed, or still runs, may have written only a part of its latest snapshot.
ThreadProfile parse_snapshots(InputStream& in) {
  return std::move(parse_elements(in, true).begin()->second.begin()->second);
}

}  // namespace taushim::tau
