#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/analysis/run/run.hpp"
#include "tools/analysis/trace/excerpt.hpp"
#include "tools/formats/tau/trace_files.hpp"

namespace taushim::trace {

/// World ranks as users list them: `0-3,7`.
class RankList {
 public:
  /// All ranks.
  RankList() = default;
  /// Throws std::invalid_argument, which says what was expected.
  explicit RankList(std::string_view text);

  [[nodiscard]] bool is_all() const { return ranges_.empty(); }
  [[nodiscard]] bool contains(int rank) const;

 private:
  std::vector<std::pair<int, int>> ranges_;
};

/// The part of a trace that the user wants.
struct Cut {
  RankList ranks;
  Window window;

  [[nodiscard]] bool is_whole() const { return ranks.is_all() && window.is_whole(); }
};

/// What a command reads: one of our runs, or TAU's files.
class Input {
 public:
  /// `paths` are `.trc` files and folders of them, or one folder that is a run or holds runs. Throws.
  Input(const std::vector<Path>& paths, const std::vector<Path>& tables);

  /// One of these is null.
  Run* run() { return run_.get(); }
  TauTraces* tau_files() { return files_.get(); }

  /// Call this once only. The trace refers to this object, and has no locations if the run was not traced.
  /// Throws if nothing lies in the cut.
  Trace load(const Cut& cut);
  /// The same, but a run that was not traced is an error.
  Trace load_events(const Cut& cut);

 private:
  std::unique_ptr<Run> run_;
  std::unique_ptr<TauTraces> files_;
};

/// Prints the first few lines on standard error, and how many more there are.
void say_some(const std::vector<std::string>& lines);

/// Prints the faults and warnings of a trace that has been read.
void say_findings(const Trace& trace, const Timeline::Totals& totals);

}  // namespace taushim::trace
