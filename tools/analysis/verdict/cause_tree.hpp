// Questions to the job's tree of causes.
#pragma once

#include <bitset>
#include <optional>

#include "core/summary/job_summary.hpp"

namespace taushim {

/// A set of `WorkKind`s.
struct Kinds : std::bitset<kWorkKinds> {
  Kinds(std::initializer_list<WorkKind> kinds) {
    for (const WorkKind kind : kinds) set(static_cast<std::size_t>(kind));
  }
  [[nodiscard]] bool has(WorkKind kind) const { return test(static_cast<std::size_t>(kind)); }
};

/// A function of the program, with all that it calls.
struct Culprit {
  /// It ends at the function's costliest line.
  CallPath path;
  double seconds = 0;
  /// For a late rank's excess, `seconds` is that rank's time there, and this is the mean of the others.
  double others = 0;
  /// Only for the hottest function, if it is a script's: the compiled library that has most of its time.
  std::string library;

  [[nodiscard]] const Place& place() const { return path.back().place; }
};

/// The program's deepest function that holds most of the time of these kinds. Seconds are summed over ranks.
std::optional<Culprit> culprit_of(const JobSummary& job, Kinds kinds);

/// The function that itself takes the most time of these kinds.
std::optional<Culprit> hottest_function(const JobSummary& job, Kinds kinds);

/// The system calls, routines or the like that have the time of these kinds, costliest first.
std::vector<std::pair<std::string, double>> names_in(const JobSummary& job, Kinds kinds);

/// How the work of some late ranks compares with that of the other ranks of their group.
class Contrast {
 public:
  /// `late` has sorted rank numbers. Work of the kinds in `ignored` is left out.
  Contrast(const JobSummary& job, const std::vector<int>& late, std::size_t group_size, Kinds ignored);

  /// The deepest function that holds most of the `excess` seconds of a late rank.
  [[nodiscard]] std::optional<Culprit> culprit(double excess) const;
  /// The seconds of a late rank that neither one slowdown of all functions nor chance explains. Nothing if
  /// there are too few samples to tell.
  [[nodiscard]] std::optional<double> other_work() const;

  /// A leaf's seconds on one late rank, and their mean on the others.
  struct Leaf {
    const Work* work;
    double seconds;
    double others;
  };

 private:
  std::vector<Leaf> leaves_;
  double sample_seconds_;
  double other_ranks_;
};

}  // namespace taushim
