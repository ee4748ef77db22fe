#pragma once

#include <map>
#include <vector>

#include "core/base/files.hpp"
#include "tools/analysis/status/command_end.hpp"
#include "tools/analysis/status/rank_state.hpp"

namespace taushim::status {

struct Member {
  int world_rank = 0;
  /// As in `format::Communicator`.
  std::uint64_t collectives = 0;
};

/// By rank in the group. A member is absent if it has no data, or has freed the communicator.
using Members = std::map<int, Member>;

/// Every rank's state, each as of its own last known time.
struct JobState {
  /// Indexed by rank, including ranks that have no data.
  std::vector<RankState> ranks;
  std::map<GroupId, Members> groups;
  std::optional<CommandEnd> command;

  [[nodiscard]] const RankState& rank(int number) const { return ranks.at(static_cast<std::size_t>(number)); }
  /// Whether any rank may still be running.
  [[nodiscard]] bool is_live() const;
};

/// Puts a job's state together from its ranks' data, which it does not keep.
class JobStateBuilder {
 public:
  /// `now` is in seconds since the epoch. `earlier` is the same job's state some seconds before, or null.
  JobStateBuilder(int world_size, double now, const JobState* earlier, FindNames find_names = {},
                  std::optional<CommandEnd> command = {});

  void add(const RankData& data);
  void add_unreadable(int rank, std::string cause);
  JobState finish();

 private:
  struct Traffic {
    format::Moments sent_to;
    format::Moments received;
    std::optional<EndedCall> last_send;
  };

  double now_;
  const JobState* earlier_;
  FindNames find_names_;
  JobState job_;
  std::vector<Traffic> traffic_;
  SymbolTable symbols_;
  StackNames stacks_;
};

/// Reads a run's files as they stand. A file that cannot be read spoils that rank alone.
JobState look_at(const Path& run, int world_size, const FindNames& find_names,
                 const JobState* earlier = nullptr);

}  // namespace taushim::status
