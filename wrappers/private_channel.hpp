#pragma once

#include "core/data/format.hpp"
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

  /// Several threads may call these two at once.
  void send(int to, int tag, std::string_view bytes) const noexcept;
  [[nodiscard]] std::string receive(int from, int tag) const noexcept;

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] std::string traffic() const;

 private:
  MPI_Comm comm_{};
  int rank_;
  int size_;
  bool is_open_;
  format::Moments sent_;
  format::Moments received_;
};

}  // namespace taushim
