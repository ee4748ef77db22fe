#pragma once

#include <cstdint>
#include <vector>

#include "core/format/place.hpp"
#include "core/format/trace/trace.hpp"
#include "tools/analysis/waits/team.hpp"

namespace taushim {

/// The MPI sites of a trace, in order of first sight.
std::vector<CallSite> mpi_sites_of(const trace::Trace& trace);

/// What a team agrees on before the replay: which process replays each rank, and how sites are numbered.
class Roster {
 public:
  /// `share` has this process's ranks, which come after those of the process before.
  Roster(const trace::Trace& share, Team& team);

  /// The ranks that have events, in order.
  [[nodiscard]] const std::vector<int>& ranks() const { return ranks_; }
  [[nodiscard]] bool has(int rank) const {
    return static_cast<std::size_t>(rank) < processes_.size() && process_of(rank) >= 0;
  }
  [[nodiscard]] int process_of(int rank) const { return processes_[static_cast<std::size_t>(rank)]; }
  [[nodiscard]] const std::vector<CallSite>& sites() const { return sites_; }

 private:
  std::vector<int> ranks_;
  /// By rank; -1 for one without events.
  std::vector<int> processes_;
  std::vector<CallSite> sites_;
};

}  // namespace taushim
