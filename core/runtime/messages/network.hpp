#pragma once

#include <optional>
#include <span>

#include "core/runtime/messages/patience.hpp"
#include "core/runtime/messages/transport.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// Nonblocking collectives among the ranks that share periodic views, one at a time.
class RoundChannel {
 public:
  virtual ~RoundChannel() = default;
  /// Within the group, whose members are in the order of their world ranks.
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// `learnt` has room for what the pattern gives this rank. Both must last until `is_done`.
  virtual void start_round(ViewPattern pattern, std::span<const double> own,
                           std::span<double> learnt) noexcept = 0;
  /// Turns `number` into the largest of the group's. It must last until `is_done`.
  virtual void start_maximum(std::uint64_t& number) noexcept = 0;
  virtual bool is_done() noexcept = 0;
};

/// All that the core asks of MPI, in a job whose every rank has the shim. Control, rounds and the TAUg API
/// each have a communicator of their own, since ranks reach each of them at different times.
class Network {
 public:
  virtual ~Network() = default;
  virtual Transport& control() = 0;

  /// As a transport's, for the TAUg API.
  virtual void send_tagged(int to, int tag, std::string_view bytes) noexcept = 0;
  virtual std::string receive_tagged(int from, int tag) noexcept = 0;

  /// Collective; once. The channel of this rank's group, or null if that fails.
  virtual RoundChannel* open_rounds(ViewGroups groups) noexcept = 0;

  /// A barrier on the control channel that does not block: the first call joins it. Once it is
  /// over, waits have the limit for the end of a job.
  virtual bool has_everyone_arrived() noexcept = 0;
  /// Waits for that barrier without a limit, since the program's own MPI call would wait for the same ranks.
  void wait_for_everyone() noexcept {
    for (const Patience arrival; !has_everyone_arrived() && !has_failed(arrival.since());) arrival.wait();
  }

  /// Whether one of our messages has failed on some rank, after which none is sent and none arrives. A loop
  /// that waits gives the start of its wait, as for `AbortFlag`.
  virtual bool has_failed(std::optional<std::uint64_t> waiting_since_ns = {}) noexcept = 0;
};

}  // namespace taushim
