#pragma once

#include "core/job/transport.hpp"
#include "wrappers/library.hpp"

namespace taushim {

/// Our own copy of MPI_COMM_WORLD, on which no message can meet one of the application's.
class PrivateChannel final : public Transport {
 public:
  /// Collective, so only if every rank has the shim.
  PrivateChannel(int rank, int size) noexcept;

  [[nodiscard]] bool is_open() const { return is_open_; }
  void close() noexcept;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  void send(int to, std::string_view bytes) noexcept override;
  std::string receive(int from) noexcept override;

 private:
  MPI_Comm comm_{};
  int rank_;
  int size_;
  bool is_open_;
};

}  // namespace taushim
