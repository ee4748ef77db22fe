#pragma once

#include "core/format/records.hpp"
#include "core/runtime/messages/transport.hpp"
#include "wrappers/job/own_requests.hpp"

namespace taushim {

/// Our own duplicate of a communicator of the whole job, so our messages never match the application's.
class PrivateChannel final : public Transport {
 public:
  /// Collective over `parent`, so use it only if every rank has the shim.
  PrivateChannel(MPI_Comm parent, int rank, int size, AbortFlag& abort) noexcept;

  void close() noexcept;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  void send(int to, std::string_view bytes) noexcept override;
  std::string receive(int from) noexcept override;

  /// Several threads may call these two at once.
  void send(int to, int tag, std::string_view bytes) const noexcept;
  [[nodiscard]] std::string receive(int from, int tag) const noexcept;

  [[nodiscard]] MPI_Comm comm() const { return is_open_ ? comm_ : mpi.comm_null; }
  [[nodiscard]] std::string traffic() const;

 private:
  /// A message travels in pieces that every library sends eagerly. For a larger one it would have the
  /// receiver read the sender's memory, which the kernel refuses once a rank has dropped its privileges. UCX
  /// then ends the job, whatever the error handler. The first piece begins with the length of the whole.
  using Piece = std::array<char, 2048>;

  bool send_pieces(int to, int tag, std::string_view bytes, Piece& piece) const noexcept;

  Piece control_piece_{};
  MPI_Comm comm_ = mpi.comm_null;
  bool is_open_ = false;
  int rank_;
  int size_;
  AbortFlag& abort_;
  format::Moments sent_;
  format::Moments received_;
};

}  // namespace taushim
