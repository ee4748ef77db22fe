#include "wrappers/private_channel.hpp"

#include <fmt/format.h>

#include <climits>
#include <exception>

namespace taushim {

PrivateChannel::PrivateChannel(int rank, int size) noexcept
    : rank_(rank), size_(size), is_open_(mpi.Comm_dup(mpi.world, &comm_) == MPI_SUCCESS) {
  if (is_open_) mpi.Comm_set_errhandler(comm_, mpi.errors_return);
}

void PrivateChannel::close() noexcept {
  if (is_open_) mpi.Comm_free(&comm_);
  is_open_ = false;
}

void PrivateChannel::send(int to, std::string_view bytes) noexcept {
  sent_.add(bytes.size());
  send(to, 0, bytes);
}

std::string PrivateChannel::receive(int from) noexcept {
  std::string bytes = receive(from, 0);
  received_.add(bytes.size());
  return bytes;
}

std::string PrivateChannel::traffic() const {
  return fmt::format("rank {} sent {} control messages of {} bytes, and received {} of {} bytes", rank_,
                     sent_.count, sent_.sum, received_.count, received_.sum);
}

void PrivateChannel::send(int to, int tag, std::string_view bytes) const noexcept {
  const int length = bytes.size() <= INT_MAX ? static_cast<int>(bytes.size()) : 0;
  mpi.Ssend(bytes.data(), length, mpi.byte, to, tag, comm_);
}

std::string PrivateChannel::receive(int from, int tag) const noexcept {
  MPI_Status status{};
  std::string bytes;
  try {
    if (mpi.Probe(from, tag, comm_, &status) == MPI_SUCCESS) bytes.resize(bytes_in(status));
  } catch (const std::exception&) {
    // Receiving into no room fails, and still lets the sender go on.
  }
  if (mpi.Recv(bytes.data(), static_cast<int>(bytes.size()), mpi.byte, from, tag, comm_, &status) !=
      MPI_SUCCESS)
    bytes.clear();
  return bytes;
}

}  // namespace taushim
