#pragma once

#include <array>

#include "core/runtime/job/start/roll_call.hpp"
#include "wrappers/job/own_requests.hpp"

namespace taushim {

/// The messages of the roll call, on a communicator that the application has not been given yet. The library
/// may write to this object for as long as MPI runs.
class MpiRollCallMessages final : public RollCallMessages {
 public:
  /// `has_world` says that MPI_COMM_SELF exists.
  MpiRollCallMessages(MPI_Comm comm, bool has_world, AbortFlag& abort) noexcept;

  void listen_to(int rank) noexcept override;
  void send(int rank, bool value) noexcept override;
  std::optional<bool> received(int rank, Step step) noexcept override;
  bool is_able() noexcept override;
  bool has_failed() noexcept override { return abort_.is_raised_while_waiting(since_ns_); }

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  /// Takes back the receives that nothing has come for, before the communicator or MPI ends.
  void stop_listening() noexcept;
  /// In its place, once MPI has ended.
  void forget() noexcept { count_ = 0; }

 private:
  struct Receive {
    int rank = 0;
    Step step = greeting;
    MPI_Request request{};
    char value = kNothing;
  };
  static constexpr char kNothing = '?';

  MPI_Comm comm_;
  bool has_world_;
  AbortFlag& abort_;
  std::uint64_t since_ns_ = 0;
  int tag_;
  /// Two for each neighbour in a binomial tree.
  std::array<Receive, 64> receives_{};
  std::size_t count_ = 0;
  MPI_Comm trial_{};
};

}  // namespace taushim
