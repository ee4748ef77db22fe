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
  /// Rank and size within the group, whose members are in the order of their world ranks.
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// `learnt` receives the values that `pattern` gives this rank. Both spans must stay valid until `is_done`.
  virtual void start_round(ViewPattern pattern, std::span<const double> own,
                           std::span<double> learnt) noexcept = 0;
  /// Replaces `number` with the group's maximum. It must stay valid until `is_done`.
  virtual void start_maximum(std::uint64_t& number) noexcept = 0;
  virtual bool is_done() noexcept = 0;
};

/// All that the core asks of MPI, in a job whose every rank has the shim. Control, rounds and the TAUg API
/// each have a communicator of their own, since ranks reach each of them at different times.
class Network {
 public:
  virtual ~Network() = default;
  virtual Transport& control() = 0;

  /// Like `Transport::send` and `receive`, but with a tag, on the TAUg API's communicator.
  virtual void send_tagged(int to, int tag, std::string_view bytes) noexcept = 0;
  virtual std::string receive_tagged(int from, int tag) noexcept = 0;

  /// Collective, and called once. Returns the channel of this rank's group, or null on failure.
  virtual RoundChannel* open_rounds(ViewGroups groups) noexcept = 0;

  /// A nonblocking barrier on the control channel, which the first call enters. Once it is complete, waits
  /// for messages time out after the limit for the end of a job.
  virtual bool has_everyone_arrived() noexcept = 0;
  /// Waits for that barrier without a limit, since the program's own MPI call would wait for the same ranks.
  void wait_for_everyone() noexcept {
    for (const Patience arrival; !has_everyone_arrived() && !has_failed(arrival.since());) arrival.wait();
  }

  /// Whether one of our messages has failed on some rank; no more are then sent or received. A waiting loop
  /// passes the start of its wait, as for `AbortFlag::is_raised_while_waiting`.
  virtual bool has_failed(std::optional<std::uint64_t> waiting_since_ns = {}) noexcept = 0;
};

}  // namespace taushim
