#include <algorithm>

#include "core/format/rank_file.hpp"
#include "tools/formats/tau/parsing.hpp"

namespace taushim::tau {
namespace {

// By id. They are doubles, as they come among the other numbers of a row.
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
    // Snapshots are cumulative, so the last one stands.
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

}  // namespace

std::map<int, RankProfile> parse_merged_profile(std::string text) {
  // TAU leaves a NUL after each rank's part.
  std::replace(text.begin(), text.end(), '\0', ' ');
  pugi::xml_document document;
  const auto result = document.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_fragment | pugi::parse_ws_pcdata_single,
      pugi::encoding_utf8);
  if (!result) {
    const auto end = text.begin() + std::min(result.offset, std::ssize(text));
    throw FormatError(
        fmt::format("line {}: bad XML: {}", 1 + std::count(text.begin(), end, '\n'), result.description()));
  }
  MergedProfileParser parser;
  for (const pugi::xml_node& block : document.children("profile_xml")) parser.read_block(block);
  return parser.finish();
}

ThreadProfile parse_snapshots(std::string_view text) {
  // A job that was killed, or still runs, may have written a part of the next.
  constexpr std::string_view kEnd = "</profile_xml>";
  if (const std::size_t last = text.rfind(kEnd); last != std::string_view::npos)
    text = text.substr(0, last + kEnd.size());
  return std::move(parse_merged_profile(std::string(text)).begin()->second.begin()->second);
}

}  // namespace taushim::tau
