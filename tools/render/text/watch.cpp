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
#include "tools/analysis/status/job_state.hpp"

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

  void draw_if_changed(Output& out) {
    if (!std::exchange(has_changed_, false)) return;
    winsize window{};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    const std::size_t room = window.ws_row > 4 ? window.ws_row - 3U : 20;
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

}  // namespace

void watch_views(Run& run, bool once) {
  using status::Presence;
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  Follower follower(layout::views_file(run.folder()));
  StandardOutput out;
  Board board;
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
    board.draw_if_changed(out);
    out.finish();
    if (once || presence == Presence::finished || presence == Presence::gone) break;
    if (look == 0 && !follower.has_read_any()) say("waiting for the first round of " + run.folder().native());
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  if (presence == Presence::gone) say("the job ended without MPI_Finalize");
  if (!follower.has_read_any())
    say(fmt::format(
        "{} has no rounds: they need TAUSHIM_VIEW_PERIOD on, the shim in every rank, and one period to pass",
        run.folder().native()));
}

}  // namespace taushim
