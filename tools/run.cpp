#include "tools/run.hpp"

#include <fmt/format.h>

#include <charconv>
#include <stdexcept>

#include "core/base/text.hpp"
#include "core/data/rank_file.hpp"
#include "core/data/run_layout.hpp"
#include "core/job/metadata_merge.hpp"
#include "core/symbols/resolver.hpp"

namespace taushim {
namespace {

namespace fs = std::filesystem;

template <class Number>
std::optional<Number> whole_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

fs::directory_iterator entries_of(const Path& folder) {
  std::error_code error;
  fs::directory_iterator entries(folder, error);
  if (error) throw std::system_error(error, "cannot read the folder " + folder.native());
  return entries;
}

bool is_run(const Path& folder) {
  std::error_code ignored;
  return fs::exists(layout::launch_file(folder), ignored);
}

// From the file's contents, since copying a run changes its dates.
std::int64_t start_of(const Path& run) {
  const std::string text = try_read_file(layout::launch_file(run)).value_or("");
  const auto lines = lines_of(text);
  return lines.size() < 2 ? 0 : whole_number<std::int64_t>(lines[1]).value_or(0);
}

Path find_run(const Path& path) {
  if (is_run(path)) return path;
  std::optional<std::pair<std::int64_t, Path>> newest;
  for (const fs::directory_entry& entry : entries_of(path)) {
    if (entry.path().filename().native().starts_with('.') || !is_run(entry)) continue;
    newest = std::max(newest, std::optional(std::pair(start_of(entry), entry.path())));
  }
  if (!newest) throw std::runtime_error(fmt::format("{} is not a taushim run and holds none", path.native()));
  return newest->second.lexically_normal();
}

}  // namespace

Run::Run(const Path& path) : folder_(find_run(path)), files_(folder_), ranks_(files_.ranks()) {
  if (ranks_.empty()) {
    throw std::runtime_error(
        fmt::format("{} has no data: no rank got past MPI_Init and wrote its file", folder_.native()));
  }
  RankData first = read_rank(ranks_.front());
  if (first.rank == 0) rank_zero_ = std::move(first);
}

std::vector<int> Run::missing_ranks() const {
  std::vector<int> missing;
  for (int rank = 0; rank < world_size_; ++rank) {
    if (!files_.contains(rank)) missing.push_back(rank);
  }
  return missing;
}

RankData Run::read_rank(int rank) {
  if (!files_.contains(rank)) {
    const bool is_in_job = rank >= 0 && rank < world_size_;
    throw std::runtime_error(
        is_in_job ? fmt::format("{} has no data for rank {}", folder_.native(), rank)
                  : fmt::format("there is no rank {}: the job has ranks 0-{}", rank, world_size_ - 1));
  }
  RankData data = files_.read(rank);
  if (world_size_ == 0) world_size_ = data.world_size;
  if (data.rank != rank || data.world_size != world_size_) {
    throw FormatError(fmt::format("{}: it holds rank {} of {}, and so belongs to another run",
                                  files_.path_of(rank).native(), data.rank, data.world_size));
  }
  if (rank_zero_) data.metadata = restore_metadata(data, *rank_zero_);
  symbols_.insert(data.symbols.begin(), data.symbols.end());
  // A job that did not finish stored no names, but its program may still be here.
  symbols_.merge(resolve_missing(data.addresses(), symbols_));
  return data;
}

void Run::for_each_rank(const std::function<void(const RankData&)>& visit) {
  for (const int rank : ranks_) visit(read_rank(rank));
}

}  // namespace taushim
