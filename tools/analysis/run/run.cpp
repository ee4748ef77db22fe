#include "tools/analysis/run/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/format/rank_file.hpp"
#include "tools/analysis/run/several_cores.hpp"
#include "tools/analysis/symbols/resolver.hpp"

namespace taushim {
namespace {

// Reports and `status` take memory for each rank, even a missing one, so a stray number must be refused.
constexpr int kLargestJob = 1 << 22;
constexpr std::size_t kRanksPerHelper = 16;

bool is_run(const Path& folder) {
  std::error_code ignored;
  return exists(layout::launch_file(folder), ignored);
}

Path find_run(const Path& path) {
  const std::optional<Path> run = newest_run_at(path);
  if (!run) throw std::runtime_error(fmt::format("{} is not a taushim run and holds none", path.native()));
  if (std::error_code ignored; exists(layout::pruned_file(*run), ignored))
    throw std::runtime_error(
        fmt::format("{0} has been pruned; `taushim runs {0}` shows what is left", run->native()));
  return *run;
}

class OwnFiles final : public RankSource {
 public:
  explicit OwnFiles(const Path& run) : files_(run) {}
  [[nodiscard]] std::vector<int> ranks() const override { return files_.ranks(); }
  [[nodiscard]] Path path_of(int rank) const override { return files_.path_of(rank); }
  [[nodiscard]] std::optional<RankData> read(int rank, Details details) const override {
    return files_.read(rank, details);
  }
  [[nodiscard]] double length_of(int rank) const override { return files_.length_of(rank); }

 private:
  RankFiles files_;
};

// Lets threads prepare numbered tasks at once, and finish them one at a time in order, until one fails.
class OrderedTasks {
 public:
  explicit OrderedTasks(std::size_t count) : count_(count) {}

  std::optional<std::size_t> take_next() {
    const std::lock_guard lock(mutex_);
    return failure_ || claimed_ == count_ ? std::nullopt : std::optional(claimed_++);
  }

  /// False if an earlier task has failed.
  bool wait_for(std::size_t turn) {
    std::unique_lock lock(mutex_);
    passed_.wait(lock, [&] { return failure_ || finished_ == turn; });
    return !failure_;
  }

  void finish(std::exception_ptr failure) {
    std::unique_lock lock(mutex_);
    failure_ = std::move(failure);
    ++finished_;
    lock.unlock();
    passed_.notify_all();
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::size_t count_;
  std::size_t claimed_ = 0;
  std::size_t finished_ = 0;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable passed_;
};

}  // namespace

std::optional<Path> newest_run_at(const Path& path) {
  if (is_run(path)) return path;
  std::optional<std::pair<std::int64_t, Path>> newest;
  for (const std::string& name : names_in(path)) {
    // The start time comes from the launch file, since copying a run changes the dates of its files.
    if (const Path run = path / name; is_run(run))
      newest = std::max(newest, std::optional(std::pair(LaunchFile::of(run).start, run)));
  }
  return newest ? std::optional(newest->second.lexically_normal()) : std::nullopt;
}

Run::Run(const Path& path)
    : folder_(find_run(path)), source_(std::make_unique<OwnFiles>(folder_)), is_ours_(true) {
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
  std::optional<RankData> first;
  for (auto rank = ranks_.begin(); !first && rank != ranks_.end(); ++rank) first = load(*rank);
  forget_unreadable_ranks();
  world_size_ = first->world_size;
  if (world_size_ > kLargestJob) {
    throw FormatError(fmt::format("{}: its highest rank is {}, and the limit is {} ranks", folder_.native(),
                                  world_size_ - 1, kLargestJob));
  }
  learn_symbols(*first);
  if (first->rank == 0) rank_zero_ = std::move(first);
}

void Run::forget_unreadable_ranks() {
  ranks_ = source_->ranks();
  if (ranks_.empty()) throw FormatError(damage().front() + ", and no other rank remains");
}

void Run::read_through(const std::function<std::unique_ptr<RankSource>(std::unique_ptr<RankSource>)>& wrap) {
  source_ = wrap(std::move(source_));
  ranks_ = source_->ranks();
}

bool Run::has_data_for(int rank) const { return std::binary_search(ranks_.begin(), ranks_.end(), rank); }

std::vector<int> Run::missing_ranks() const {
  std::vector<int> missing;
  for (int rank = 0; rank < world_size_; ++rank) {
    if (!has_data_for(rank) && !source_->leaves_out(rank)) missing.push_back(rank);
  }
  return missing;
}

int Run::longest_rank() const {
  std::vector<double> lengths(ranks_.size());
  // A damaged file is left to `for_each_rank`, whose error names the lowest bad rank.
  const auto measure = [&](std::size_t i) {
    lengths[i] = unless_it_throws([&] { return source_->length_of(ranks_[i]); }).value_or(0);
  };
  for_each_on_several_cores(lengths.size(), measure, kRanksPerHelper);
  return ranks_[static_cast<std::size_t>(std::ranges::max_element(lengths) - lengths.begin())];
}

std::optional<RankData> Run::load(int rank, Details details) const {
  std::optional<RankData> data = source_->read(rank, details);
  if (!data) return data;
  if (data->rank != rank || (world_size_ != 0 && data->world_size != world_size_)) {
    throw FormatError(fmt::format("{}: it holds rank {} of {}, and so belongs to another run",
                                  source_->path_of(rank).native(), data->rank, data->world_size));
  }
  if (rank_zero_ && details.has(Details::metadata)) data->metadata = restore_metadata(*data, *rank_zero_);
  return data;
}

void Run::learn_symbols(const RankData& data) {
  for (const auto& symbol : data.symbols) {
    if (known_addresses_.insert(symbol.first).second) symbols_.insert(symbol);
  }
  std::set<Frame> unknown;
  const auto check = [&](const std::vector<Frame>& frames) {
    for (const Frame& frame : frames) {
      if (!known_addresses_.contains(frame)) unknown.insert(frame);
    }
  };
  for (const auto& [id, site] : data.sites) check(site.frames);
  for (const SampleData& sample : data.samples) check(sample.frames);
  for (const CallerData& caller : data.callers) {
    if (!known_addresses_.contains(caller.frame)) unknown.insert(caller.frame);
  }
  if (unknown.empty()) return;

  // Each rank's samples bring new addresses, and reopening the program for each rank would be slow. So when
  // this happens a third time, the addresses of all ranks are resolved at once.
  if (!data.samples.empty() && ++ranks_with_unknown_names_ == 3) {
    for (const int rank : ranks_) {
      const auto frames = unless_it_throws([&] { return source_->read(rank, {}).value().frames(); });
      if (frames) unknown.insert(frames->begin(), frames->end());
    }
    std::erase_if(unknown, [&](const Frame& frame) { return symbols_.contains(frame); });
  }
  // A job that did not finish stored no names, but its executable may still be on this machine.
  SymbolTable found = resolve_frames(unknown);
  for (const Frame& frame : unknown) {
    if (std::error_code ignored;
        found.try_emplace(frame).second && !data.sealed && is_regular_file(Path(frame.module), ignored))
      rebuilt_files_.insert(frame.module);
  }
  symbols_.merge(found);
  known_addresses_.insert(unknown.begin(), unknown.end());
}

RankData Run::read_rank(int rank) {
  if (rank < 0 || rank >= world_size_)
    throw std::runtime_error(
        fmt::format("there is no rank {}: the job has ranks 0-{}", rank, world_size_ - 1));
  std::optional<RankData> data = has_data_for(rank) ? load(rank) : std::nullopt;
  if (!data) {
    throw std::runtime_error(fmt::format("{} has no data for rank {}{}{}", folder_.native(), rank,
                                         damage().empty() ? "" : ": ", fmt::join(damage(), "; ")));
  }
  learn_symbols(*data);
  return std::move(*data);
}

void Run::for_each_rank(const std::function<void(const RankData&)>& visit, Details details) {
  // One thread reads, visits and frees a rank, since moving its data to another core costs more than visiting
  // it.
  OrderedTasks tasks(ranks_.size());
  const auto work = [&] {
    while (const auto turn = tasks.take_next()) {
      try {
        const std::optional<RankData> data = load(ranks_[*turn], details);
        if (!tasks.wait_for(*turn)) return;
        if (data) {
          learn_symbols(*data);
          visit(*data);
        }
        tasks.finish(nullptr);
      } catch (...) {
        // The failure waits for its turn, so that the error always names the lowest bad rank.
        if (tasks.wait_for(*turn)) tasks.finish(std::current_exception());
      }
    }
  };
  run_on_several_cores(work, ranks_.size() / kRanksPerHelper);
  tasks.rethrow();
  forget_unreadable_ranks();
}

}  // namespace taushim
