#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "core/runtime/job/start/shared_files.hpp"

namespace taushim {

/// Finds out, without MPI, whether every rank has the shim: our own messages would hang the job otherwise.
///
/// The roll is a folder with three subfolders. They exist before any rank knows the roll's name, so no node
/// can have cached that one is missing.
///
/// - A rank signs by creating a file in `signed`, while it holds a file in `open`. Removing `open`, which
///   works only if it is empty, closes the roll, also to a later launch that has the same id.
/// - A rank that finds signatures for all ranks creates the file `all/yes`.
/// - Any rank learns the result by trying to remove `all`. The server either refuses, for good, because of
///   `yes`; or it removes the folder, and `yes` can never be made. So no two ranks get different answers.
class RollCall {
 public:
  /// Whether all ranks signed. `unknown` if this rank's file system failed; see `agree_to_communicate`.
  enum class Result : std::uint8_t { all, some, unknown };

  /// The folders to create for a new roll, parents first.
  static std::array<Path, 4> folders_of(const Path& roll);

  /// `signer` is unique to this process, which signs for `ranks` ranks.
  RollCall(SharedFiles& files, const Path& roll, std::string signer, int ranks = 1);

  /// `meeting` names the collective call after which this process will ask for the result, or is empty if
  /// that is not known yet. Returns false if the roll is closed. If it throws, the signature is not counted.
  bool sign(std::string_view meeting);
  /// Call this instead of `sign` if another rank has signed for this one.
  void rely_on_signature_of_another(std::string_view meeting);
  /// Call this before the collective call, if `sign` was not given its name.
  void name_meeting(std::string_view meeting);

  /// Call this after the collective call. `all` means that every rank has signed for that same call. Signers
  /// take turns at counting, and `ranks_in_signature`, a signature's usual size, sets this rank's turn.
  Result take(int rank, int world_size, int ranks_in_signature = 1);
  /// Removes this process's signature, once there is a result. Returns false if that fails.
  bool withdraw() noexcept;
  /// Fixes the result without counting signatures: if no rank has found them all yet, none ever will.
  Result settle();
  /// Stops further ranks from signing. Returns whether the roll is now closed.
  bool close();

 private:
  [[nodiscard]] Path signature_for(std::string_view meeting) const;
  /// Tries a file operation a few times. On a retry, the error `when_repeated` means that a try has worked.
  template <class Change>
  bool persist(Change change, int when_repeated);
  bool wait_for_count(std::chrono::microseconds patience);
  void count(int world_size);

  SharedFiles* files_;
  Path open_;
  Path signed_;
  Path all_;
  std::string signer_;
  int ranks_;
  std::string meeting_;
  /// Our signature's file. Empty unless it is certain to be in `signed`.
  Path signature_;
  bool relies_on_another_ = false;
};

/// Messages between neighbours in a tree of the ranks, on the communicator of the meeting, which is the
/// application's. A rank sends each neighbour two or none: a greeting, and then a yes or a no.
class RollCallMessages {
 public:
  enum Step : std::uint8_t { greeting, vote };

  virtual ~RollCallMessages() = default;
  /// Posts receives for both of `rank`'s messages, so that the application never sees them, however late.
  virtual void listen_to(int rank) noexcept = 0;
  /// Does not block.
  virtual void send(int rank, bool value) noexcept = 0;
  virtual std::optional<bool> received(int rank, Step step) noexcept = 0;
  /// Whether this rank can create a communicator. We test that first, because a rank that failed later would
  /// leave the others inside a collective that they cannot cancel.
  virtual bool is_able() noexcept = 0;
  /// Whether it is known that a message has failed somewhere.
  virtual bool has_failed() noexcept = 0;
};

/// Returns whether the ranks will communicate.
///
/// Ranks whose result is `all` greet their neighbours, which is safe since those have the shim. So a rank
/// whose file system has failed still learns that the others expect it. Then each rank tells its parent
/// whether its whole subtree is ready, and rank 0's decision is passed back down. The decision is no if any
/// rank has not answered within `limit_at_start`.
bool agree_to_communicate(RollCall::Result result, int rank, int world_size, RollCallMessages& messages,
                          SharedFiles& files) noexcept;

}  // namespace taushim
