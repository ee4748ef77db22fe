#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/format/records.hpp"

namespace taushim {

class ThreadRecorder;

/// What a site measures. The texts must outlive the recorder.
struct Timer {
  std::uint32_t id;
  std::string_view name;
  std::string_view group;

  [[nodiscard]] bool is_mpi() const { return id < format::kFirstApplicationTimer; }
};

/// A thread's handle on one of its site records.
struct Site {
  enum class Mode : std::uint8_t {
    plain,     ///< Timed by the cycle counter, with no journal: the inlined path.
    traced,    ///< The same with a journal.
    detailed,  ///< Timed out of line, by another clock.
    excluded,  ///< Neither counted nor timed, but its messages are recorded.
    muted,     ///< Nothing is recorded.
  };

  format::Site* record = nullptr;
  Site* parent = nullptr;
  ThreadRecorder* thread = nullptr;
  /// The record's, or zero.
  std::uint32_t id = 0;
  Mode mode = Mode::muted;
  /// The call in progress has its `enter` in the journal.
  bool enter_journalled = false;
  /// Where the call in progress stands on the stack, to notice when an exception or a longjmp leaves it.
  std::uintptr_t stack_position = 0;
  format::Peer* last_peer = nullptr;
  format::Polls* polls = nullptr;
  std::array<format::Sizes*, format::kChannels> sizes{};
  Timer timer{};
  std::vector<const void*> frames;

  [[nodiscard]] bool is_timed() const { return mode <= Mode::detailed; }
};

}  // namespace taushim
