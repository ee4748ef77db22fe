#include "tools/render/text/watch.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/base/guest.hpp"
#include "core/base/output.hpp"
#include "core/base/text.hpp"
#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/verdict/report.hpp"
#include "tools/render/findings/finding_text.hpp"
#include "tools/render/text/ending_text.hpp"

namespace taushim {
namespace {

struct Figures {
  double min = 0, mean = 0, max = 0, imbalance = 0;
  int slowest_rank = 0;

  [[nodiscard]] std::string sentence() const {
    return fmt::format("min {}, mean {}, max {} (rank {}), imbalance {:.2f}", readable_seconds(min / 1e6),
                       readable_seconds(mean / 1e6), readable_seconds(max / 1e6), slowest_rank, imbalance);
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Figures, min, mean, max, imbalance, slowest_rank)

struct ViewRow {
  std::uint64_t round = 0;
  bool final = false;
  double seconds = 0;
  std::string view;
  int group = 0;
  Figures total, recent;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ViewRow, round, final, seconds, view, group, total, recent)

// Reads the complete lines of a file that is still being written.
class Follower {
 public:
  explicit Follower(Path path) : path_(std::move(path)) {}

  void for_each_new_row(const std::function<void(const ViewRow&)>& visit) {
    constexpr std::size_t kLongestLine = 64 << 20;
    if (!exists(path_)) return;
    File file(path_, O_RDONLY);
    file.seek(offset_);
    std::string text, part(1 << 16, '\0');
    while (const std::size_t got = file.read(part.data(), part.size())) {
      text.append(part, 0, got);
      for (auto end = text.find('\n', text.size() - got); end != std::string::npos; end = text.find('\n')) {
        parse(std::string_view(text).substr(0, end), visit);
        text.erase(0, end + 1);
        offset_ += end + 1;
      }
      if (text.size() > kLongestLine)
        throw std::runtime_error(
            fmt::format("{}:{}: the line is longer than 64 MiB", path_.native(), lines_ + 1));
    }
  }

  [[nodiscard]] bool has_read_any() const { return lines_ != 0; }

 private:
  void parse(std::string_view line, const std::function<void(const ViewRow&)>& visit) {
    ++lines_;
    try {
      if (!trim(line).empty()) visit(nlohmann::json::parse(line).get<ViewRow>());
    } catch (const nlohmann::json::exception&) {
      say(fmt::format("{}:{}: not a round of views; skipping it", path_.native(), lines_));
    }
  }

  Path path_;
  std::uint64_t offset_ = 0;
  std::uint64_t lines_ = 0;
};

// The latest row of each view and group, with the recent past of its mean.
class Board {
 public:
  void add(const ViewRow& row) {
    Line& line = lines_[{row.group, row.view}];
    const double span = row.seconds - line.row.seconds;
    line.shares.push_back(span > 0 ? std::clamp(row.recent.mean / 1e6 / span, 0.0, 1.0) : 0);
    if (line.shares.size() > kHistory) line.shares.pop_front();
    line.row = row;
    has_changed_ = true;
  }

  void set_news(std::vector<std::string> news) {
    news_ = std::move(news);
    has_changed_ = true;
  }

  void draw_if_changed(Output& out) {
    if (!std::exchange(has_changed_, false)) return;
    winsize window{};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    const std::size_t rows = window.ws_row > 4 ? window.ws_row - 3U : 20;
    // Lines are folded here, since the terminal's own wrapping is off.
    const std::size_t width = window.ws_col > 20 ? window.ws_col : 100;
    std::vector<std::string_view> news;
    for (const std::string_view line : news_) {
      for (std::size_t at = 0; at < line.size() && news.size() < rows * 2 / 3; at += width)
        news.push_back(line.substr(at, width));
    }
    const std::size_t room = rows - news.size();
    // Erase the previous table, and turn off line wrapping, which would make `drawn_` wrong.
    if (drawn_ != 0) out.print("\x1b[{}A\x1b[J", drawn_);
    out.print("\x1b[?7l{:<14} {:>5} {:>6} {:>9} {:>9} {:>9} {:>9} {:>7}  {}\n", "last period", "group",
              "round", "min", "mean", "max", "imbalance", "slowest", "share of time");
    drawn_ = 1;
    for (const auto& [key, line] : lines_) {
      if (drawn_++ > room) {
        out.print("and {} more; pipe the output to see all\n", lines_.size() - room);
        break;
      }
      const Figures& recent = line.row.recent;
      out.print("{:<14} {:>5} {:>6} {:>9} {:>9} {:>9} {:>9.2f} {:>7}  {}\n", printable(line.row.view),
                line.row.group, line.row.final ? "last" : std::to_string(line.row.round),
                readable_seconds(recent.min / 1e6), readable_seconds(recent.mean / 1e6),
                readable_seconds(recent.max / 1e6), recent.imbalance, recent.slowest_rank, line.bars());
    }
    for (const std::string_view line : news) out.print("{}\n", line);
    drawn_ += news.size();
    out.write("\x1b[?7h");
  }

 private:
  static constexpr std::size_t kHistory = 20;

  struct Line {
    ViewRow row;
    std::deque<double> shares;

    [[nodiscard]] std::string bars() const {
      constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
      std::string text;
      for (const double share : shares)
        text += kBars.at(static_cast<std::size_t>(std::lround(share * (kBars.size() - 1))));
      return fmt::format("{:3.0f}% {}", 100 * shares.back(), text);
    }
  };

  std::map<std::pair<int, std::string>, Line> lines_;
  std::vector<std::string> news_;
  std::size_t drawn_ = 0;
  bool has_changed_ = false;
};

// One rank's state is enough, since no rank writes its results before every group has written its last round.
status::Presence presence_of_job(const Run& run, const RankFiles& files) {
  const int rank = run.ranks().front();
  status::JobStateBuilder job(run.world_size(), static_cast<double>(epoch_nanoseconds()) / 1e9, nullptr);
  job.add(files.read(rank));
  return job.finish().ranks.at(static_cast<std::size_t>(rank)).presence;
}

// Reports on the whole job now and then, which takes reading every rank.
class Reporter {
 public:
  explicit Reporter(Path run) : run_(std::move(run)) {}

  [[nodiscard]] bool is_due() const { return Clock::now() >= due_; }

  /// The budget and the first finding so far, and then why the job has stopped advancing, if it has.
  std::vector<std::string> news() {
    constexpr double kStalledSeconds = 10;
    const Clock::time_point start = Clock::now();
    const Report report(Run(run_), 1);
    // This takes at most a twentieth of a core.
    due_ = start + std::max<Clock::duration>(std::chrono::seconds(5), 20 * (Clock::now() - start));
    const auto [summary, diagnosis] = report.judged();
    std::vector<std::string> lines = {"All ranks' time so far: " + budget_text(report.diagnosis.budget())};
    topic_.clear();
    if (!diagnosis.findings.empty()) {
      const FindingText words = text_of(diagnosis.findings.front(), summary, diagnosis.budget());
      lines.push_back("First finding so far: " + printable(words.text));
      topic_ = words.kind;
    }
    if (report.status &&
        (report.status->ending.is_failure() || report.status->ending.stalled_seconds >= kStalledSeconds)) {
      std::ranges::move(status::text_of(*report.status).lines(), std::back_inserter(lines));
      topic_ += status::name_of(report.status->ending.kind);
    }
    return lines;
  }

  /// Whether the last news differ in kind from those at the last call, so that a log does not fill with them.
  bool has_new_topic() { return std::exchange(told_topic_, topic_) != topic_; }

 private:
  using Clock = std::chrono::steady_clock;

  Path run_;
  Clock::time_point due_;
  std::string topic_;
  std::optional<std::string> told_topic_;
};

}  // namespace

void watch_views(Run& run, bool once) {
  using status::Presence;
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  Follower follower(layout::views_file(run.folder()));
  StandardOutput out;
  Board board;
  Reporter reporter(run.folder());
  const RankFiles files(run.folder());
  Presence presence = Presence::running;
  for (int look = 0;; ++look) {
    if (look % 5 == 0) presence = presence_of_job(run, files);
    // The rank may only have moved to another file. Finding the files anew reads every rank's header.
    if (presence == Presence::gone) presence = presence_of_job(run, RankFiles(run.folder()));
    follower.for_each_new_row([&](const ViewRow& row) {
      if (is_terminal) return board.add(row);
      out.print("round {}{} at {}, group {}, {}: {}; in total {}\n", row.round, row.final ? " (last)" : "",
                readable_seconds(row.seconds), row.group, printable(row.view), row.recent.sentence(),
                row.total.sentence());
    });
    const bool is_last = once || presence == Presence::finished || presence == Presence::gone;
    if (is_last || reporter.is_due()) {
      std::vector<std::string> news = reporter.news();
      // Without a terminal, standard output has only the rows, for scripts to read.
      if (is_terminal) {
        board.set_news(std::move(news));
      } else if (reporter.has_new_topic()) {
        std::ranges::for_each(news, say);
      }
    }
    board.draw_if_changed(out);
    out.finish();
    if (is_last) break;
    if (look == 0 && !follower.has_read_any()) say("waiting for the first round of " + run.folder().native());
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  if (!follower.has_read_any())
    say(fmt::format(
        "{} has no rounds: they need TAUSHIM_VIEW_PERIOD on, the shim in every rank, and one period to pass",
        run.folder().native()));
}

}  // namespace taushim
