#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/format/frame.hpp"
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

/// A thread's handle on one of its site records. What every call touches is in its first cache line.
struct alignas(format::kRecordAlignment) Site {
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
  /// Whether its calls may go untimed, and how many did and have no time yet.
  bool is_short = false;
  std::uint8_t unsettled = 0;
  /// Where the call in progress stands on the stack, to notice when an exception or a longjmp leaves it.
  std::uintptr_t stack_position = 0;
  /// How much more time in short calls until the callers of one are looked up.
  std::int64_t until_look = INT64_MAX;
  /// Calls below this many ticks are not counted by their duration.
  Ticks brief = UINT64_MAX;
  format::Peer* last_peer = nullptr;
  /// For `ShortCallSampler`, as are the next three.
  Site* next_unsettled = nullptr;
  std::uint32_t short_mean = 0;
  std::uint8_t short_samples = 0;
  /// Every call is timed until the record's total reaches this.
  Ticks timed_until = 0;
  format::Polls* polls = nullptr;
  std::array<format::Sizes*, format::kChannels> sizes{};
  Timer timer{};
  std::vector<const void*> frames;
  format::Durations* durations = nullptr;
  /// Short calls whose callers were looked up, and the time that those stand for.
  std::uint32_t looks = 0;
  Ticks looked_at = 0;
  /// For a call from Python. `frames` then holds the frame's identity, and no address.
  std::unique_ptr<Frame> script_line;
  /// A hash of the files and offsets that `frames` meant, as of this many unloads.
  std::uint64_t meaning = 0;
  std::uint32_t unloads = 0;

  [[nodiscard]] bool is_timed() const { return mode <= Mode::detailed; }
};

}  // namespace taushim
