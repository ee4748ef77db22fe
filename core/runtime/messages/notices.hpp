#pragma once

#include <exception>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <type_traits>

#include "core/base/fields.hpp"
#include "core/runtime/messages/transport.hpp"

namespace taushim {

struct Notice {
  std::string message;
  int ranks = 1;
};
TAUSHIM_FIELDS(Notice, message, ranks)

using NoticesByTopic = std::map<std::string, Notice, std::less<>>;

/// Collects warnings and errors, and prints one for each topic, however many ranks have it.
class Notices {
 public:
  /// Keeps a message until a `say_` function prints it. Only the first message of a topic is kept.
  void add(std::string_view topic, std::string_view message) noexcept;
  void add(std::string_view message) noexcept { add(message, message); }

  /// Adds the one message that covers every failure caused by a stalled file system.
  void add_stall() noexcept;

  /// Runs `step`. If it throws, notes "<consequence>: <cause>" and returns nothing.
  template <class Step>
  auto attempt(std::string_view consequence, Step step) noexcept {
    using Result = std::invoke_result_t<Step>;
    using Outcome =
        std::conditional_t<std::is_void_v<Result>, bool,
                           std::optional<std::conditional_t<std::is_void_v<Result>, int, Result>>>;
    try {
      if constexpr (std::is_void_v<Result>) {
        step();
        return Outcome(true);
      } else {
        return Outcome(step());
      }
    } catch (const std::exception& error) {
      add_failure(consequence, error);
      return Outcome();
    }
  }

  /// Takes over `other`'s pending messages, and its record of the topics already printed.
  void take(Notices& other) noexcept {
    pending_.merge(other.pending_);
    said_.merge(other.said_);
  }

  void say_all() noexcept;
  /// Prints without communication: the first process of `launch` on this node to have a topic prints it.
  void say_once_per_node(std::string_view launch) noexcept;
  /// Collective: rank 0 prints the pending messages of all ranks.
  void say_once_per_job(Transport& peers) noexcept;

 private:
  /// Returns false if the topic has been printed before.
  bool mark_as_said(const std::string& topic);
  void add_failure(std::string_view consequence, const std::exception& cause) noexcept;

  NoticesByTopic pending_;
  std::set<std::string, std::less<>> said_;
};

}  // namespace taushim
