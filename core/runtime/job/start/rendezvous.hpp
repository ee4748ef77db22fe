#pragma once

#include <optional>
#include <string>

#include "core/base/environment.hpp"
#include "core/runtime/helpers/store_thread.hpp"
#include "core/runtime/job/start/node_group.hpp"
#include "core/runtime/job/start/run_folder.hpp"
#include "core/runtime/messages/notices.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// The collective MPI call that ends the roll call, after which the ranks may communicate. That is MPI_Init,
/// or with sessions alone, the first call that makes a communicator of the whole job.
struct Meeting {
  /// The same on all ranks for one call. Empty for one that is not known yet.
  std::string_view name;

  static constexpr std::string_view kWorld = "world";
  [[nodiscard]] bool is_world() const { return name == kWorld; }
};

/// How a process finds the other ranks of its launch: the folder that they share, and whether all of them
/// have the shim.
class Rendezvous {
 public:
  Rendezvous(const Settings& settings, Notices& notices, const StoreThread& store)
      : settings_(settings), notices_(notices), store_(store) {}

  /// Finds the folder and signs the roll, before MPI starts. Throws if there is no folder.
  void begin(const Environment& environment, const Path& start_folder, Meeting meeting);
  /// Whether the launcher gave no id, or one that this process shares with other jobs.
  [[nodiscard]] bool needs_own_folder(int world_size) const;
  void take_own_folder(const Environment& environment, const Path& start_folder);

  /// Learns the roll call's result from the file system, once. Call this after the MPI call that ends it.
  RollCall::Result take_roll(int rank, int world_size) noexcept;
  /// Throws if another launch that has the same id records this rank in the folder.
  void claim_rank(int rank) const;

  /// Call this before the MPI call that ends the roll call.
  void expect(Meeting meeting) noexcept;
  /// Call this after it. Returns whether the ranks may communicate; all agree. If not, a notice says why.
  bool meet(Meeting meeting, int rank, int world_size, RollCallMessages& messages) noexcept;
  /// For a process whose MPI has ended without a meeting.
  void leave() noexcept;

  [[nodiscard]] const std::optional<Launch>& launch() const { return launch_; }
  [[nodiscard]] const std::optional<RunFolder>& folder() const { return folder_; }
  [[nodiscard]] const NodeRollCall& node() const { return node_; }

 private:
  void join_folder(const Environment& environment, const Path& start_folder, Launch launch,
                   std::optional<std::string> meeting, int ranks_to_gather = 1);
  void say_why_ranks_are_alone(RollCall::Result result);

  const Settings& settings_;
  Notices& notices_;
  const StoreThread& store_;
  std::optional<Launch> launch_;
  std::optional<RunFolder> folder_;
  NodeRollCall node_;
  std::optional<RollCall::Result> result_;
  std::optional<bool> has_everyone_;
};

}  // namespace taushim
