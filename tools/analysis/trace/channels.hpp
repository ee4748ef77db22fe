#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>

namespace taushim::trace {

/// The messages that MPI must deliver in order: those with the same sender, receiver, communicator and tag.
struct Channel {
  std::int32_t sender = 0;
  std::int32_t receiver = 0;
  std::uint32_t communicator = 0;
  std::int32_t tag = 0;
  auto operator<=>(const Channel&) const = default;
};

/// Numbers messages so that the n-th send and the n-th receive of a channel agree, whichever comes first.
class Channels {
 public:
  std::uint64_t number_send(const Channel& channel) { return take(channel, true); }
  std::uint64_t number_receive(const Channel& channel) { return take(channel, false); }

  [[nodiscard]] bool has_unclaimed_send(const Channel& channel) const {
    const auto queue = queues_.find(channel);
    return queue != queues_.end() && queue->second.of_sends;
  }

  [[nodiscard]] bool has_early_receive(const Channel& channel) const {
    const auto queue = queues_.find(channel);
    return queue != queues_.end() && !queue->second.of_sends;
  }

  /// How many more sends it takes to reach `message`, which a receive has claimed; zero if none has.
  [[nodiscard]] std::size_t sends_until(const Channel& channel, std::uint64_t message) const {
    if (!has_early_receive(channel)) return 0;
    const std::set<std::uint64_t>& claims = queues_.at(channel).messages;
    return static_cast<std::size_t>(std::distance(claims.begin(), claims.upper_bound(message)));
  }

  /// Withdraws a send or a receive. Returns false if it has been matched already.
  bool withdraw(const Channel& channel, std::uint64_t message) {
    const auto queue = queues_.find(channel);
    if (queue == queues_.end() || queue->second.messages.erase(message) == 0) return false;
    if (queue->second.messages.empty()) queues_.erase(queue);
    return true;
  }

 private:
  struct Queue {
    bool of_sends;
    std::set<std::uint64_t> messages;
  };

  std::uint64_t take(const Channel& channel, bool is_send) {
    const auto queue = queues_.try_emplace(channel, Queue{is_send, {}}).first;
    std::set<std::uint64_t>& messages = queue->second.messages;
    if (queue->second.of_sends == is_send) return *messages.insert(messages.end(), ++last_message_);
    const std::uint64_t message = messages.extract(messages.begin()).value();
    if (messages.empty()) queues_.erase(queue);
    return message;
  }

  std::map<Channel, Queue> queues_;
  std::uint64_t last_message_ = 0;
};

}  // namespace taushim::trace
