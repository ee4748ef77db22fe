#include "wrappers/job/private_channel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <utility>

#include "core/runtime/messages/exchange.hpp"

namespace taushim {
namespace {

constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);

}  // namespace

PrivateChannel::PrivateChannel(MPI_Comm parent, int rank, int size, AbortFlag& abort) noexcept
    : rank_(rank), size_(size), abort_(abort) {
  is_open_ = copy_communicator(parent, comm_, abort);
}

void PrivateChannel::close() noexcept {
  if (std::exchange(is_open_, false)) mpi.Comm_free(&comm_);
}

void PrivateChannel::send(int to, std::string_view bytes) noexcept {
  sent_.add(bytes.size());
  // A preallocated buffer, because ranks decide their next steps by these messages, even when out of memory.
  send_pieces(to, 0, bytes, control_piece_);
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
  if (abort_.is_raised()) return;
  auto* const piece = new (std::nothrow) Piece;
  if (piece == nullptr) return static_cast<void>(send_own(mpi.Issend, "", to, tag, comm_, abort_));
  if (send_pieces(to, tag, bytes, *piece)) delete piece;
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the library may still read the piece of a send that
   // failed.

bool PrivateChannel::send_pieces(int to, int tag, std::string_view bytes, Piece& piece) const noexcept {
  if (abort_.is_raised()) return false;
  const std::uint64_t length = bytes.size();
  std::memcpy(piece.data(), &length, kLengthBytes);
  for (std::size_t start = kLengthBytes; start != 0 || !bytes.empty(); start = 0) {
    const std::size_t size = bytes.copy(piece.data() + start, piece.size() - start);
    bytes.remove_prefix(size);
    // The first piece is synchronous, so the others are sent only once the receiver is ready.
    if (!send_own(start != 0 ? mpi.Issend : mpi.Isend, {piece.data(), start + size}, to, tag, comm_, abort_))
      return false;
  }
  return true;
}

std::string PrivateChannel::receive(int from, int tag) const noexcept {
  Piece piece;  // NOLINT(*-member-init): MPI fills it.
  MPI_Status status{};
  const auto receive_piece = [&] {
    return !abort_.is_raised() && receive_own(piece, from, tag, comm_, status, abort_);
  };
  if (!receive_piece() || bytes_in(status) < kLengthBytes) return {};
  const auto length = number_in<std::uint64_t>({piece.data(), kLengthBytes});
  std::string bytes;
  // If memory has run out, we still receive all pieces, so that the sender can go on.
  const bool has_room = unless_it_throws([&] { return bytes.reserve(length), true; }).has_value();
  for (std::size_t start = kLengthBytes, taken = 0;; start = 0) {
    if (has_room) bytes.append(piece.data() + start, std::min(bytes_in(status) - start, length - taken));
    if ((taken += bytes_in(status) - start) >= length) return bytes;
    if (!receive_piece()) return {};
  }
}

}  // namespace taushim
