#pragma once

#include <algorithm>
#include <cstdint>

#include "core/runtime/record/thread_recorder.hpp"
#include "wrappers/communicators.hpp"

namespace taushim {

/// What one call moves, as a rule works it out from the arguments.
struct Operation {
  enum Part : std::uint16_t {
    sends = 1,     ///< A message of `sent` bytes to `peer`.
    receives = 2,  ///< A message, which the status will describe.
    foreseen = 4,  ///< With `receives`: the status will be empty, so use `received` and the posted envelope.
    takes = 8,     ///< Reads `sent` bytes from the application's buffers, not as a message.
    fills = 16,    ///< Writes `received` bytes into those buffers.
    reads = 32,    ///< File data, whose size the status will give.
    collective = 64,  ///< `peer` is the root.
    has_tau_size = 128,
  };

  std::uint16_t parts = 0;
  std::uint32_t communicator = 0;
  int peer = journal::kNoRank;
  int tag = 0;
  /// A receive as posted, in the communicator's ranks.
  int source = 0;
  int source_tag = 0;
  /// Which of its communicator's collectives this is, and the key that all members have for the communicator.
  std::uint32_t number = 0;
  std::uint64_t communicator_key = 0;
  const RankMap* peers = nullptr;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t tau_size = 0;

  [[nodiscard]] bool has(unsigned any_of) const { return (parts & any_of) != 0; }
  [[nodiscard]] int world_rank(int member) const {
    return peers != nullptr ? peers->world_rank(member) : journal::kNoRank;
  }

  void take(std::uint64_t bytes) {
    parts |= takes;
    sent = bytes;
  }
  void fill(std::uint64_t bytes) {
    parts |= fills;
    received = bytes;
  }
  void report_to_tau(std::uint64_t bytes) {
    parts |= has_tau_size;
    tau_size = bytes;
  }
};

inline std::uint64_t arrived_bytes(const Operation& operation, const MPI_Status& status) {
  return operation.has(Operation::foreseen) ? operation.received : bytes_in(status);
}

// `request` is the journal's id of the request, or zero for an operation that ends with its call.
[[gnu::always_inline]] inline void journal_start(Site& site, const Operation& operation,
                                                 std::uint32_t request) {
  ThreadRecorder& thread = *site.thread;
  if (operation.has(Operation::collective)) {
    return thread.journal_collective(site, request, operation.communicator, operation.peer,
                                     operation.has(Operation::has_tau_size) ? operation.tau_size + 1 : 0,
                                     operation.sent, operation.received);
  }
  if (operation.has(Operation::takes | Operation::fills))
    return thread.journal_transfer(site, request, operation.sent, operation.received);
  if (operation.has(Operation::sends))
    thread.journal_message<journal::Type::send>(site, request, operation.communicator, operation.peer,
                                                operation.tag, operation.sent);
  if (operation.has(Operation::receives) && request != 0) {
    thread.journal_message<journal::Type::receive_posted>(site, request, operation.communicator,
                                                          operation.world_rank(operation.source),
                                                          std::max(operation.source_tag, -1), 0);
  }
}

[[gnu::always_inline]] inline void journal_arrival(Site& site, const Operation& operation,
                                                   std::uint32_t request, const MPI_Status& status) {
  const std::uint64_t bytes = arrived_bytes(operation, status);
  if (!operation.has(Operation::receives)) return site.thread->journal_transfer(site, request, 0, bytes);
  const bool foreseen = operation.has(Operation::foreseen);
  site.thread->journal_message<journal::Type::receive>(
      site, request, operation.communicator,
      operation.world_rank(foreseen ? operation.source : status.MPI_SOURCE),
      std::max(foreseen ? operation.source_tag : status.MPI_TAG, -1), bytes);
}

/// Credits `site` with all that is known of an operation once it has started.
[[gnu::always_inline]] inline void record_start(Site& site, const Operation& operation,
                                                std::uint32_t request) {
  using format::Channel;
  ThreadRecorder& thread = *site.thread;
  if (operation.has(Operation::sends)) thread.add_message(site, operation.peer, operation.sent);
  if (operation.has(Operation::takes)) thread.add_bytes(site, Channel::bulk_sent, operation.sent);
  if (operation.has(Operation::fills)) thread.add_bytes(site, Channel::bulk_received, operation.received);
  if (operation.has(Operation::has_tau_size))
    thread.add_bytes(site, Channel::tau_collective, operation.tau_size);
  if (operation.parts != 0 && thread.tracing()) [[unlikely]] {
    journal_start(site, operation, request);
  }
}

/// Credits `poster`, a site of this thread, with the message or file data that arrived in the call at `site`.
[[gnu::always_inline]] inline void record_arrival(Site& site, Site& poster, const Operation& operation,
                                                  std::uint32_t request, const MPI_Status& status) {
  const auto channel =
      operation.has(Operation::receives) ? format::Channel::message_received : format::Channel::bulk_received;
  site.thread->add_bytes(poster, channel, arrived_bytes(operation, status));
  if (site.thread->tracing() && poster.mode != Site::Mode::muted) [[unlikely]] {
    journal_arrival(site, operation, request, status);
  }
}

}  // namespace taushim
