#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "core/runtime/job/start/shared_files.hpp"

namespace taushim {

/// Finds out, without MPI, whether every rank has the shim: our own messages would hang the job otherwise.
///
/// The roll is a folder with three more in it, which exist before any rank knows the roll's name. So no node
/// can have cached that one is missing.
///
/// - A rank signs by making a file in `signed`, while it has one in `open`. Removing `open`, which must be
/// empty
///   for that, closes the roll, also to a later launch that has the same id.
/// - A rank that counts every signature makes the file `all/yes`.
/// - Any rank learns the result by trying to remove `all`. The server either refuses, for good, because of
///   `yes`; or it removes the folder, and `yes` can never be made. So no two ranks get different answers.
class RollCall {
 public:
  /// `unknown` if the file system fails this rank; see `agree_to_communicate`.
  enum class Result : std::uint8_t { all, some, unknown };

  /// What a new roll consists of, parents first.
  static std::array<Path, 4> folders_of(const Path& roll);

  /// `signer` is unique to this process, which signs for `ranks` ranks.
  RollCall(SharedFiles& files, const Path& roll, std::string signer, int ranks = 1);

  /// `meeting` names the collective call after which this process will ask for the result, or is empty if
  /// that is not known yet. Returns false if the roll is closed. If it throws, the signature is not counted.
  bool sign(std::string_view meeting);
  /// In place of `sign`, for a rank that another's signature stands for.
  void rely_on_signature_of_another(std::string_view meeting);
  /// Before that call, if `sign` did not name it.
  void name_meeting(std::string_view meeting);

  /// After that call. `all` means that every rank has signed for the same one.
  /// The turns at counting go by signatures, of which a usual one stands for `ranks_in_signature`.
  Result take(int rank, int world_size, int ranks_in_signature = 1);
  /// Removes this process's signature, once there is a result. Returns false if that fails.
  bool withdraw() noexcept;
  /// Without counting: if no rank has found everyone yet, none ever will.
  Result settle();
  /// Lets no more ranks sign. Returns whether that is so.
  bool close();

 private:
  [[nodiscard]] Path signature_for(std::string_view meeting) const;
  /// Tries a change a few times. `when_repeated` is the error that says that an earlier try has worked.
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
  /// Empty unless it is surely in `signed`.
  Path signature_;
  bool relies_on_another_ = false;
};

/// Messages between neighbours in a tree of the ranks, on the communicator of the meeting, which is the
/// application's. A rank sends each neighbour two or none: a greeting, and then a yes or a no.
class RollCallMessages {
 public:
  enum Step : std::uint8_t { greeting, vote };

  virtual ~RollCallMessages() = default;
  /// From now on both of that rank's messages are taken whenever they come, so that the application never
  /// sees them.
  virtual void listen_to(int rank) noexcept = 0;
  /// Does not block.
  virtual void send(int rank, bool value) noexcept = 0;
  virtual std::optional<bool> received(int rank, Step step) noexcept = 0;
  /// Whether this rank can do its part in making a communicator. A rank that fails at that afterwards leaves
  /// the others inside a collective that they cannot take back.
  virtual bool is_able() noexcept = 0;
  /// Whether it is known that a message has failed somewhere.
  virtual bool has_failed() noexcept = 0;
};

/// Returns whether the ranks will communicate.
///
/// Ranks that know of `all` greet their neighbours, which is safe since those have the shim. So a rank whose
/// file system has failed still learns that the others count on it. Then each tells its parent whether it has
/// heard from its whole subtree, and rank 0's decision goes back down. A rank that is not heard from within
/// `limit_at_start` makes it a no for all.
bool agree_to_communicate(RollCall::Result result, int rank, int world_size, RollCallMessages& messages,
                          SharedFiles& files) noexcept;

}  // namespace taushim
