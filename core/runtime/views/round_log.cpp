#include "core/runtime/views/round_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <nlohmann/json.hpp>
#include <numeric>
#include <thread>
#include <utility>

#include "core/base/file_requests.hpp"

namespace taushim::views {
namespace {

std::string statistics_of(const std::vector<double>& values, const std::vector<int>& ranks) {
  const auto most = std::max_element(values.begin(), values.end());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  return fmt::format(R"({{"min":{:.3f},"mean":{:.3f},"max":{:.3f},"imbalance":{:.4f},"slowest_rank":{}}})",
                     *std::min_element(values.begin(), values.end()), mean, *most,
                     mean > 0 ? *most / mean : 1, ranks[static_cast<std::size_t>(most - values.begin())]);
}

// A file system without locks still has O_APPEND.
bool is_locked_by_another(const File& file) {
  struct flock whole {
    .l_type = F_WRLCK
  };
  return fcntl(file.descriptor(), F_OFD_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES);
}

void append_whole(File& file, std::string_view text) {
  const off_t whole_lines = lseek(file.descriptor(), 0, SEEK_END);
  try {
    file.write(text);
  } catch (const std::exception&) {
    // A full disk may have taken half a line.
    if (whole_lines < 0 || ftruncate(file.descriptor(), whole_lines) != 0)
      throw_file_error("write", file.path());
    throw;
  }
  file.close();
}

}  // namespace

std::vector<int> Round::ranks() const {
  std::vector<int> column;
  for (std::size_t at = 0; at < table.size(); at += views + 1) column.push_back(static_cast<int>(table[at]));
  return column;
}

std::vector<double> Round::values(std::size_t view) const {
  std::vector<double> column;
  for (std::size_t at = view + 1; at < table.size(); at += views + 1) column.push_back(table[at]);
  return column;
}

std::string lines_of(const Round& round, const Round& previous, const std::vector<std::string>& views,
                     int group) {
  const std::vector<int> ranks = round.ranks();
  std::string lines;
  for (std::size_t view = 0; view < views.size(); ++view) {
    const std::vector<double> values = round.values(view);
    std::vector<double> recent = previous.values(view);
    recent.resize(values.size());
    std::transform(values.begin(), values.end(), recent.begin(), recent.begin(), std::minus());
    lines += fmt::format(
        R"({{"round":{},"final":{},"seconds":{:.6f},"view":{},"group":{},"ranks":[{}],"values":[{:.3f}],"total":{},"recent":{}}})"
        "\n",
        round.number, round.is_final, round.seconds,
        nlohmann::json(views[view]).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace), group,
        fmt::join(ranks, ","), fmt::join(values, ","), statistics_of(values, ranks),
        statistics_of(recent, ranks));
  }
  return lines;
}

void RoundLog::append(const std::string& lines, bool may_wait) {
  constexpr std::size_t kMostKept = 1 << 20;
  constexpr std::chrono::milliseconds kLongestWait(5000);
  const std::string text = std::exchange(unwritten_, {}) + lines;
  const bool may_put_off = !may_wait && text.size() < kMostKept;
  const auto wait = may_wait ? kLongestWait : std::chrono::milliseconds();
  // Each try for the lock is an answer from the server, so the request needs no `usual_time`.
  const bool is_written = request_files([path = path_, text, may_put_off, wait] {
    File file(path, O_WRONLY | O_CREAT | O_APPEND);
    for (auto left = wait; request_files([&] { return is_locked_by_another(file); }); --left) {
      if (may_put_off) return false;
      if (left.count() == 0) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    append_whole(file, text);
    return true;
  });
  if (!is_written) unwritten_ = text;
}

}  // namespace taushim::views
