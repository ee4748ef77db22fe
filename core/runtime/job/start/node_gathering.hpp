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

/// A brief meeting of a node's processes, without MPI, so that one of them can use the shared file system for
/// all. The first to arrive leads. No role outlasts a gathering, so any process may die between gatherings.
///
/// They meet at a name in Linux's abstract socket namespace, which disappears with its process. Such a name
/// has no permissions, so each end asks the kernel for the other's user id, and accepts only its own user. A
/// name has one gathering at a time; a process that arrives late waits for the next.
class NodeGathering {
 public:
  enum class Role : std::uint8_t {
    leader,
    member,
    alone,  ///< Joining failed or timed out. No leader counts this process as a member.
  };

  /// A leader stops waiting for the others when nobody has come for this long.
  static constexpr std::chrono::milliseconds kQuiet{200};

  /// `expected` includes this process. `deadline` ends the wait to be let in.
  NodeGathering(std::string_view name, int expected, LocalSocket::Deadline deadline) noexcept;

  [[nodiscard]] Role role() const { return role_; }
  /// The leader's sockets to its members. Each of those processes knows that it is a member.
  [[nodiscard]] const std::vector<LocalSocket>& members() const { return members_; }
  /// A member's socket to its leader.
  [[nodiscard]] const LocalSocket& leader() const { return socket_; }

  /// Sends a short message to each member that is still there.
  void tell_members(std::string_view message) const noexcept;

 private:
  void admit_members(int expected) noexcept;

  Role role_ = Role::alone;
  std::vector<LocalSocket> members_;
  /// On the leader, this holds the name. It closes before `members_`, so released members find the name free.
  LocalSocket socket_;
};

}  // namespace taushim
