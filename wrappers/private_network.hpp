#pragma once

#include "core/job/network.hpp"
#include "wrappers/private_channel.hpp"

namespace taushim {

class PrivateRounds final : public RoundChannel {
 public:
  /// Collective over `parent`.
  bool open(MPI_Comm parent, std::optional<int> group) noexcept;
  void close() noexcept;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  void start_round(ViewPattern pattern, std::span<const double> own,
                   std::span<double> learnt) noexcept override;
  void start_barrier() noexcept override;
  bool is_done() noexcept override;

 private:
  MPI_Comm comm_ = mpi.comm_null;
  MPI_Request request_ = mpi.request_null;
  int rank_ = 0;
  int size_ = 0;
};

/// Our own communicators, on which no message can meet one of the application's.
class PrivateNetwork final : public Network {
 public:
  /// Collective, so only if every rank has the shim.
  PrivateNetwork(int rank, int size) noexcept : control_(rank, size), api_(rank, size) {}

  [[nodiscard]] bool is_open() const { return control_.is_open() && api_.is_open(); }
  void close() noexcept;
  /// A line on the messages of the control channel.
  [[nodiscard]] std::string traffic() const { return control_.traffic(); }

  Transport& control() override { return control_; }
  void send_tagged(int to, int tag, std::string_view bytes) noexcept override { api_.send(to, tag, bytes); }
  std::string receive_tagged(int from, int tag) noexcept override { return api_.receive(from, tag); }
  RoundChannel* open_rounds(std::optional<int> group) noexcept override;
  bool has_everyone_arrived() noexcept override;

 private:
  PrivateChannel control_;
  PrivateChannel api_;
  PrivateRounds rounds_;
  std::optional<MPI_Request> arrival_;
};

}  // namespace taushim
