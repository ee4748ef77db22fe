#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace taushim {

/// A socket to another process of this node. No call waits past its deadline or raises a signal.
class LocalSocket {
 public:
  using Deadline = std::chrono::steady_clock::time_point;
  static Deadline in(std::chrono::milliseconds time) { return std::chrono::steady_clock::now() + time; }

  explicit LocalSocket(int descriptor = -1) : descriptor_(descriptor) {}
  LocalSocket(LocalSocket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  LocalSocket& operator=(LocalSocket&& other) noexcept;
  ~LocalSocket();

  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// A message arrives whole or not at all.
  [[nodiscard]] bool send(std::string_view message, Deadline deadline) const noexcept;
  [[nodiscard]] std::optional<std::string> receive(Deadline deadline) const noexcept;

 private:
  int descriptor_;
};

/// A brief meeting of processes on one node, without MPI, so that one of them can use the shared file system
/// for all. Whoever comes first leads it. No process has a lasting role, so any of them may die in between.
///
/// The place is a name in Linux's abstract socket namespace, which goes with its process and so leaves
/// nothing behind. Such a name has no permissions, so both ends ask the kernel whose the other is, and deal
/// only with their own user. A name has one gathering at a time; whoever comes late waits for the next.
class NodeGathering {
 public:
  enum class Role : std::uint8_t {
    leader,
    member,
    alone,  ///< Something was refused or took too long. No leader has this process among its members.
  };

  /// A leader stops waiting for the others when nobody has come for this long.
  static constexpr std::chrono::milliseconds kQuiet{200};

  /// `expected` includes this process. `deadline` ends the wait to be let in.
  NodeGathering(std::string_view name, int expected, LocalSocket::Deadline deadline) noexcept;

  [[nodiscard]] Role role() const { return role_; }
  /// For the leader. Each of them knows that it is a member.
  [[nodiscard]] const std::vector<LocalSocket>& members() const { return members_; }
  /// For a member.
  [[nodiscard]] const LocalSocket& leader() const { return socket_; }

  /// Sends a short message to each member that is still there.
  void tell_members(std::string_view message) const noexcept;

 private:
  void admit_members(int expected) noexcept;

  Role role_ = Role::alone;
  std::vector<LocalSocket> members_;
  /// The leader's holds the name. It is closed first, so that members who go on find the name free.
  LocalSocket socket_;
};

}  // namespace taushim
