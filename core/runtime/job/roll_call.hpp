#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "core/runtime/job/shared_files.hpp"

namespace taushim {

/// Finds out, without MPI, whether every rank has the shim: our own messages would hang the job otherwise.
///
/// The roll is a folder with three more in it, which exist before any rank knows the roll's name. So no node
/// can have cached that one is missing.
///
/// - A rank signs by making a file in `open` and moving it to `signed`. Removing `open` closes the roll, also
///   to a later launch that has the same id.
/// - A rank that counts every signature makes the file `all/yes`.
/// - Any rank learns the verdict by trying to remove `all`. The server either refuses, for good, because of
///   `yes`; or it removes the folder, and `yes` can never be made. So no two ranks get different answers.
class RollCall {
 public:
  /// `unknown` if the file system fails this rank; see `spread_verdict`.
  enum class Verdict : std::uint8_t { all, some, unknown };

  /// What a new roll consists of, parents first.
  static std::array<Path, 4> folders_of(const Path& roll);

  /// `signer` is unique to this process, which signs for `ranks` ranks.
  RollCall(SharedFiles& files, const Path& roll, std::string signer, int ranks = 1);

  /// `meeting` names the collective call after which this process will ask for the verdict, or is empty if
  /// that is not known yet. Returns false if the roll is closed. If it throws, the signature is not counted.
  bool sign(std::string_view meeting);
  /// In place of `sign`, for a rank that another's signature stands for.
  void rely_on_signature_of_another(std::string_view meeting);
  /// Before that call, if `sign` did not name it.
  void name_meeting(std::string_view meeting);

  /// After that call. `all` means that every rank has signed for the same one.
  /// The turns at counting go by signatures, of which a usual one stands for `ranks_in_signature`.
  Verdict take(int rank, int world_size, int ranks_in_signature = 1);
  /// Removes this process's signature, once there is a verdict. Returns false if that fails.
  bool withdraw() noexcept;
  /// Without counting: if no rank has found everyone yet, none ever will.
  Verdict settle();
  /// Lets no more ranks sign. Returns whether that is so.
  bool close();

 private:
  [[nodiscard]] Path signature_for(std::string_view meeting) const;
  bool move_signature(const Path& from, const Path& to);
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

/// Empty messages between ranks on the communicator of the meeting, which is the application's.
class VerdictMessages {
 public:
  virtual ~VerdictMessages() = default;
  /// Does not block.
  virtual void send(int rank) noexcept = 0;
  virtual bool has_arrived(int rank) noexcept = 0;
  /// Waits for the message and receives it, so that the application never sees it.
  virtual void receive(int rank) noexcept = 0;
};

/// Returns whether the ranks may communicate. Ranks that know of `all` tell their neighbours in a tree, which
/// is safe since those have the shim. So a rank whose file system has failed still learns that the others
/// count on it. If it hears nothing for `kDoubt`, it goes on alone.
bool spread_verdict(RollCall::Verdict verdict, int rank, int world_size, VerdictMessages& messages,
                    SharedFiles& files) noexcept;
constexpr std::chrono::seconds kDoubt(10);

}  // namespace taushim
