#pragma once

#include "core/runtime/job/roll_call.hpp"
#include "core/runtime/messages/network.hpp"
#include "wrappers/private_channel.hpp"

namespace taushim {

/// The messages of the roll call, on a communicator that the application has not been given yet.
class MpiVerdictMessages final : public VerdictMessages {
 public:
  MpiVerdictMessages(MPI_Comm comm, AbortFlag& abort) noexcept : comm_(comm), abort_(abort) {}

  void send(int rank) noexcept override;
  bool has_arrived(int rank) noexcept override;
  void receive(int rank) noexcept override;

 private:
  MPI_Comm comm_;
  AbortFlag& abort_;
};

class PrivateRounds final : public RoundChannel {
 public:
  explicit PrivateRounds(AbortFlag& abort) : abort_(abort) {}

  /// Collective over `parent`, in which this process has `rank`.
  bool open(MPI_Comm parent, int rank, std::optional<ViewGroups> groups) noexcept;
  void close() noexcept;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  void start_round(ViewPattern pattern, std::span<const double> own,
                   std::span<double> learnt) noexcept override;
  void start_maximum(std::uint64_t& number) noexcept override;
  bool is_done() noexcept override;

 private:
  AbortFlag& abort_;
  MPI_Comm comm_ = mpi.comm_null;
  MPI_Request request_ = mpi.request_null;
  int rank_ = 0;
  int size_ = 0;
};

/// Our own communicators, on which no message can meet one of the application's.
class PrivateNetwork final : public Network {
 public:
  /// Collective over `parent`, which holds the whole job in rank order; so only if every rank has the shim.
  PrivateNetwork(MPI_Comm parent, int rank, int size, AbortFlag& abort) noexcept
      : parent_(parent),
        abort_(abort),
        control_(parent, rank, size, abort),
        api_(parent, rank, size, abort),
        rounds_(abort) {}

  void close() noexcept;
  /// A line on the messages of the control channel.
  [[nodiscard]] std::string traffic() const { return control_.traffic(); }

  Transport& control() override { return control_; }
  void send_tagged(int to, int tag, std::string_view bytes) noexcept override { api_.send(to, tag, bytes); }
  std::string receive_tagged(int from, int tag) noexcept override { return api_.receive(from, tag); }
  RoundChannel* open_rounds(std::optional<ViewGroups> groups) noexcept override;
  bool has_everyone_arrived() noexcept override;
  bool has_failed(std::optional<std::uint64_t> waiting_since_ns) noexcept override;

 private:
  MPI_Comm parent_;
  AbortFlag& abort_;
  PrivateChannel control_;
  PrivateChannel api_;
  PrivateRounds rounds_;
  std::optional<MPI_Request> arrival_;
};

}  // namespace taushim
