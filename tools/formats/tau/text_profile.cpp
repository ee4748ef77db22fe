#include <charconv>

#include "core/base/text.hpp"
#include "core/format/rank_file.hpp"
#include "tools/formats/tau/parsing.hpp"

namespace taushim::tau {
namespace {

class TextProfileParser {
 public:
  explicit TextProfileParser(InputStream& in) : in_(in) {}

  ThreadProfile parse() {
    if (!has_line()) throw FormatError("the file is empty");
    try {
      read_sections();
    } catch (const FormatError& error) {
      throw FormatError(fmt::format("line {}: {}", number_, error.what()));
    }
    return std::move(profile_);
  }

 private:
  // Skips empty lines. What the stream takes for one line is several if they end in carriage returns alone.
  bool has_line() {
    for (;; ++next_, ++number_) {
      if (next_ == lines_.size()) std::tie(lines_, next_) = std::pair(lines_of(in_.take_line()), 0U);
      if (lines_.empty() || !lines_[next_].empty()) return !lines_.empty();
    }
  }

  std::string_view line() {
    if (!has_line()) throw FormatError("the profile is cut short");
    ++number_;
    return lines_[next_++];
  }

  // From a line such as `3 userevents`: the count, and what follows `word`.
  std::pair<std::size_t, std::string_view> heading(std::string_view word) {
    const std::string_view text = line();
    std::size_t count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    const std::string_view rest = trim({end, text.end()});
    if (error != std::errc() || !rest.starts_with(word)) {
      throw FormatError(fmt::format("a TAU profile has a count and `{}` here", word));
    }
    return {count, rest.substr(word.size())};
  }

  // A name may hold quotes, so it ends at the last one.
  static std::pair<std::string_view, std::vector<double>> named_numbers(std::string_view text) {
    constexpr std::size_t kColumns = 5;
    const std::size_t end = text.rfind('"');
    if (!text.starts_with('"') || end == 0) throw FormatError("a row starts with a name in quotes");
    std::vector<double> numbers = numbers_in(text.substr(end + 1));
    if (numbers.size() < kColumns) throw FormatError(fmt::format("a row has {} numbers", kColumns));
    return {text.substr(1, end - 1), std::move(numbers)};
  }

  void read_metadata(std::string_view text) {
    const std::size_t start = text.find("<metadata");
    if (start == std::string_view::npos) return;
    pugi::xml_document document;
    const auto result = parse_xml(document, text.substr(start));
    if (!result) throw FormatError(fmt::format("bad XML in the metadata: {}", result.description()));
    add_attributes(profile_.metadata, document.first_child());
  }

  void read_timer(std::string_view text) {
    constexpr std::string_view kGroup = "GROUP=\"";
    std::string_view group;
    if (const std::size_t at = text.rfind(kGroup); at != std::string_view::npos) {
      group = text.substr(at + kGroup.size());
      group = group.substr(0, group.find('"'));
      text = text.substr(0, at);
    }
    const auto [name, numbers] = named_numbers(text);
    add_timer_row(profile_, name, group, {numbers[0], numbers[1], numbers[2], numbers[3]});
  }

  void read_sections() {
    const auto [timers, metric] = heading("templated_functions");
    if (!metric.empty() && !is_time_metric(metric)) {
      throw FormatError(fmt::format("its metric is {}, and only time can be shown",
                                    replace_all(std::string(metric.substr(1)), "MULTI_", "")));
    }
    read_metadata(line());
    for (std::size_t row = 0; row < timers; ++row) read_timer(line());
    for (std::size_t rows = heading("aggregates").first; rows != 0; --rows) line();
    if (!has_line()) return;
    const std::size_t events = heading("userevents").first;
    if (has_line() && lines_[next_].starts_with('#')) line();
    for (std::size_t row = 0; row < events; ++row) {
      const auto [name, numbers] = named_numbers(line());
      add_event_row(profile_, name, numbers.data());
    }
    if (!has_line()) return;
    line();
    throw FormatError("there are more rows than the count of events says");
  }

  InputStream& in_;
  std::vector<std::string_view> lines_;
  std::size_t next_ = 0;
  std::size_t number_ = 0;
  ThreadProfile profile_;
};

}  // namespace

ThreadProfile parse_text_profile(InputStream& in) { return TextProfileParser(in).parse(); }

}  // namespace taushim::tau
