#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/folder/rank_files.hpp"
#include "core/format/rank_data.hpp"
#include "core/summary/site_index.hpp"

namespace taushim {

/// Where a run's ranks come from: our own files, or another tool's.
class RankSource {
 public:
  virtual ~RankSource() = default;
  /// The ranks that have data, in order.
  [[nodiscard]] virtual std::vector<int> ranks() const = 0;
  [[nodiscard]] virtual Path path_of(int rank) const = 0;
  /// Reads at least `details`, on any thread. For a damaged file it either throws an error that names the
  /// file, or returns nothing, adds the file to `damage` and no longer lists the rank.
  [[nodiscard]] virtual std::optional<RankData> read(int rank, Details details) const = 0;
  /// Seconds from the rank's MPI_Init to its end, on any thread. Only a source with intervals need know.
  [[nodiscard]] virtual double length_of(int /*rank*/) const { return 0; }
  /// Whether the user's choice of ranks excludes this one.
  [[nodiscard]] virtual bool leaves_out(int /*rank*/) const { return false; }
  /// The limits of this source's data, a sentence each, for the report's notes.
  [[nodiscard]] virtual std::vector<std::string> caveats() const { return {}; }
  /// The files that were found unreadable and skipped so far, a sentence each.
  [[nodiscard]] virtual std::vector<std::string> damage() const { return {}; }
};

/// The run at `path`, or the newest one inside it. Throws if the folder cannot be read.
std::optional<Path> newest_run_at(const Path& path);

/// A run's folder, finished or not. Ranks are read a few at a time, so memory does not grow with the job.
class Run {
 public:
  /// `path` is a run's folder, or a folder that holds runs, of which the newest is taken. Throws.
  explicit Run(const Path& path);
  Run(Path folder, std::unique_ptr<RankSource> source);

  [[nodiscard]] const Path& folder() const { return folder_; }
  /// False for another tool's profiles.
  [[nodiscard]] bool is_ours() const { return is_ours_; }
  [[nodiscard]] int world_size() const { return world_size_; }
  /// The ranks that have data, in order.
  [[nodiscard]] const std::vector<int>& ranks() const { return ranks_; }
  [[nodiscard]] std::vector<int> missing_ranks() const;
  /// Known without reading the ranks that have finished.
  [[nodiscard]] int longest_rank() const;
  [[nodiscard]] std::vector<std::string> caveats() const { return source_->caveats(); }
  [[nodiscard]] std::vector<std::string> damage() const { return source_->damage(); }

  /// Replaces the source with what `wrap` makes of it, such as a filter.
  void read_through(const std::function<std::unique_ptr<RankSource>(std::unique_ptr<RankSource>)>& wrap);

  /// Reads a rank with its full metadata, and adds its names to `symbols`. Throws if it cannot be read.
  RankData read_rank(int rank);
  /// A rank's metadata as stored, which lacks the pairs that the job moved to rank 0 as shared.
  [[nodiscard]] Metadata stored_metadata(int rank) const { return source_->read(rank, {}).value().metadata; }
  /// Calls `visit` for each rank, in order and one at a time, though not always on the caller's thread.
  void for_each_rank(const std::function<void(const RankData&)>& visit, Details details = {});

  [[nodiscard]] const SymbolTable& symbols() const { return symbols_; }
  /// The files that an unfinished job ran, and whose names are lost since they have changed.
  [[nodiscard]] const std::set<std::string>& rebuilt_files() const { return rebuilt_files_; }

 private:
  void read_first_rank();
  void forget_unreadable_ranks();
  [[nodiscard]] bool has_data_for(int rank) const;
  [[nodiscard]] std::optional<RankData> load(int rank, Details details = {}) const;
  void learn_symbols(const RankData& data);

  Path folder_;
  std::unique_ptr<RankSource> source_;
  bool is_ours_ = false;
  std::vector<int> ranks_;
  int world_size_ = 0;
  std::optional<RankData> rank_zero_;
  SymbolTable symbols_;
  std::set<std::string> rebuilt_files_;
  /// The keys of `symbols_`, for a quick look-up.
  std::unordered_set<Frame, FrameHash> known_addresses_;
  int ranks_with_unknown_names_ = 0;
};

}  // namespace taushim
