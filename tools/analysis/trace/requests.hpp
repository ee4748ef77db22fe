#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "core/format/trace/event.hpp"

namespace taushim::trace {

/// A nonblocking operation between its start and its end. One request may both send and receive.
struct Request {
  /// `id` is the rank's number for the request, which it reuses. `serial` is unique and in order of posting.
  std::uint64_t id = 0;
  std::uint64_t serial = 0;
  std::uint32_t location = 0;
  /// A `send` or a `collective_begin`.
  std::optional<Event> started;
  /// A `receive_posted`.
  std::optional<Event> posted;

  /// What a look ahead has shown: whether the receive gets a message, and its source and tag.
  enum class Fate : std::uint8_t { unknown, receives, nothing };
  Fate fate = Fate::unknown;
  std::int32_t source = kNoRank;
  std::int32_t tag = 0;
  /// Set once the receive has its place in a channel.
  std::uint64_t message = 0;
};

/// One rank's requests.
class Requests {
 public:
  /// Stores the request that `event` starts, under `serial`. `threads` is the rank's number of threads.
  void begin(const Event& event, std::uint64_t serial, std::size_t threads);
  void unlist_receive(const Request& request);

  /// The request that a call on `location` means by `id`, or null.
  Request* find(std::uint64_t id, std::uint32_t location);
  void end(const Request& request);
  void abandon_all();

  /// The unmatched receives, posted before `serial`, that could take the message of `receive`; oldest first.
  std::vector<Request*> rivals_of(const Event& receive, std::uint64_t serial);

  /// Called for each request that is dropped because the trace will never show its end.
  std::function<void(const Request&)> on_abandoning = [](const Request&) {};

 private:
  Request& entry_for(const Event& event, std::uint64_t serial, std::size_t threads);

  using Pattern = std::tuple<std::uint32_t, std::int32_t, std::int32_t, std::uint64_t>;
  static Pattern pattern_of(const Request& request);

  /// By id, then serial. A thread can be given a handle before the call that freed it on another has ended.
  std::map<std::pair<std::uint64_t, std::uint64_t>, Request> open_;
  /// By communicator, source, tag and serial.
  std::map<Pattern, Request*> receives_;
  std::size_t with_wildcards_ = 0;
};

}  // namespace taushim::trace
