#include "tools/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <future>
#include <stdexcept>
#include <thread>
#include <utility>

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
  if (auto run = newest_run_at(path)) return *run;
  throw std::runtime_error(fmt::format("{} is not a taushim run and holds none", path.native()));
}

class OwnFiles final : public RankSource {
 public:
  explicit OwnFiles(const Path& run) : files_(run) {}
  [[nodiscard]] std::vector<int> ranks() const override { return files_.ranks(); }
  [[nodiscard]] Path path_of(int rank) const override { return files_.path_of(rank); }
  [[nodiscard]] RankData read(int rank) const override { return files_.read(rank); }

 private:
  RankFiles files_;
};

}  // namespace

std::optional<Path> newest_run_at(const Path& path) {
  if (is_run(path)) return path;
  std::optional<std::pair<std::int64_t, Path>> newest;
  for (const fs::directory_entry& entry : entries_of(path)) {
    if (entry.path().filename().native().starts_with('.') || !is_run(entry)) continue;
    newest = std::max(newest, std::optional(std::pair(start_of(entry), entry.path())));
  }
  return newest ? std::optional(newest->second.lexically_normal()) : std::nullopt;
}

Run::Run(const Path& path) : folder_(find_run(path)), source_(std::make_unique<OwnFiles>(folder_)) {
  read_first_rank();
}

Run::Run(Path folder, std::unique_ptr<RankSource> source)
    : folder_(std::move(folder)), source_(std::move(source)) {
  read_first_rank();
}

void Run::read_first_rank() {
  ranks_ = source_->ranks();
  if (ranks_.empty()) {
    throw std::runtime_error(
        fmt::format("{} has no data: no rank got past MPI_Init and wrote its file", folder_.native()));
  }
  RankData first = read_rank(ranks_.front());
  world_size_ = first.world_size;
  if (first.rank == 0) rank_zero_ = std::move(first);
}

bool Run::has_data_for(int rank) const { return std::binary_search(ranks_.begin(), ranks_.end(), rank); }

std::vector<int> Run::missing_ranks() const {
  std::vector<int> missing;
  for (int rank = 0; rank < world_size_; ++rank) {
    if (!has_data_for(rank)) missing.push_back(rank);
  }
  return missing;
}

RankData Run::load(int rank) const {
  RankData data = source_->read(rank);
  if (data.rank != rank || (world_size_ != 0 && data.world_size != world_size_)) {
    throw FormatError(fmt::format("{}: it holds rank {} of {}, and so belongs to another run",
                                  source_->path_of(rank).native(), data.rank, data.world_size));
  }
  if (rank_zero_) data.metadata = restore_metadata(data, *rank_zero_);
  return data;
}

void Run::learn_symbols(const RankData& data) {
  for (const auto& symbol : data.symbols) {
    if (known_addresses_.insert(symbol.first).second) symbols_.insert(symbol);
  }
  std::set<CodeAddress> unknown;
  const auto check = [&](const std::vector<CodeAddress>& frames) {
    for (const CodeAddress& frame : frames) {
      if (!known_addresses_.contains(frame)) unknown.insert(frame);
    }
  };
  for (const auto& [id, site] : data.sites) check(site.frames);
  for (const SampleData& sample : data.samples) check(sample.frames);
  // A job that did not finish stored no names, but its program may still be here.
  symbols_.merge(resolve_missing(unknown, symbols_));
  known_addresses_.insert(unknown.begin(), unknown.end());
}

RankData Run::read_rank(int rank) {
  if (!has_data_for(rank)) {
    const bool is_in_job = rank >= 0 && rank < world_size_;
    throw std::runtime_error(
        is_in_job ? fmt::format("{} has no data for rank {}", folder_.native(), rank)
                  : fmt::format("there is no rank {}: the job has ranks 0-{}", rank, world_size_ - 1));
  }
  RankData data = load(rank);
  learn_symbols(data);
  return data;
}

void Run::for_each_rank(const std::function<void(const RankData&)>& visit) {
  // Small enough to stay in the cache between a reader and the visitor.
  static constexpr std::size_t kBatch = 8;
  const std::size_t readers = std::clamp(std::thread::hardware_concurrency(), 2U, 8U);
  using Batch = std::vector<RankData>;
  // A reader also frees the batch that it replaces, which costs about as much as visiting it.
  const auto read_batch = [this](std::size_t first, Batch batch) {
    batch.resize(std::min(kBatch, ranks_.size() - first));
    for (std::size_t i = 0; i < batch.size(); ++i) batch[i] = load(ranks_[first + i]);
    return batch;
  };
  std::deque<std::future<Batch>> ahead;
  Batch visited;
  for (std::size_t next = 0; next < ranks_.size() || !ahead.empty();) {
    for (; next < ranks_.size() && ahead.size() <= readers; next += kBatch) {
      // Deferred only where no thread can be started, as on a crowded login node.
      ahead.push_back(std::async(std::launch::async | std::launch::deferred, read_batch, next,
                                 std::exchange(visited, {})));
    }
    visited = ahead.front().get();
    ahead.pop_front();
    for (const RankData& data : visited) {
      learn_symbols(data);
      visit(data);
    }
  }
}

}  // namespace taushim
