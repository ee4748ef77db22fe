#pragma once

#include "core/runtime/messages/network.hpp"
#include "wrappers/job/private_channel.hpp"

namespace taushim {

class PrivateRounds final : public RoundChannel {
 public:
  explicit PrivateRounds(AbortFlag& abort) : abort_(abort) {}

  /// Collective over `parent`, in which this process has `rank`.
  bool open(MPI_Comm parent, int rank, ViewGroups groups) noexcept;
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

/// Our own communicators, on which our messages can never match the application's.
class PrivateNetwork final : public Network {
 public:
  /// Collective over `parent`, which holds the whole job in rank order, so every rank must have the shim.
  /// Only the control channel is copied from `parent`, so a later failure leaves nothing pending on `parent`.
  PrivateNetwork(MPI_Comm parent, int rank, int size, AbortFlag& abort,
                 std::chrono::microseconds limit_at_end) noexcept
      : limit_at_end_(limit_at_end),
        abort_(abort),
        control_(parent, rank, size, abort),
        api_(control_.comm(), rank, size, abort),
        rounds_(abort) {}

  void close() noexcept;
  /// A line of statistics on the control channel's messages, for TAU_VERBOSE.
  [[nodiscard]] std::string traffic() const { return control_.traffic(); }

  Transport& control() override { return control_; }
  void send_tagged(int to, int tag, std::string_view bytes) noexcept override { api_.send(to, tag, bytes); }
  std::string receive_tagged(int from, int tag) noexcept override { return api_.receive(from, tag); }
  RoundChannel* open_rounds(ViewGroups groups) noexcept override;
  bool has_everyone_arrived() noexcept override;
  bool has_failed(std::optional<std::uint64_t> waiting_since_ns) noexcept override;

 private:
  std::chrono::microseconds limit_at_end_;
  AbortFlag& abort_;
  PrivateChannel control_;
  PrivateChannel api_;
  PrivateRounds rounds_;
  std::optional<MPI_Request> arrival_;
};

}  // namespace taushim
