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
    traced,    ///< Like `plain`, but with a journal.
    detailed,  ///< Timed out of line, by another clock.
    excluded,  ///< Neither counted nor timed, but its messages are recorded.
    muted,     ///< Nothing is recorded.
  };

  format::Site* record = nullptr;
  Site* parent = nullptr;
  ThreadRecorder* thread = nullptr;
  /// The record's id, or zero if there is no record.
  std::uint32_t id = 0;
  Mode mode = Mode::muted;
  /// The call in progress has its `enter` in the journal.
  bool enter_journalled = false;
  /// Whether the site's calls may go untimed, and how many untimed calls have not been charged any time yet.
  bool is_short = false;
  std::uint8_t unsettled = 0;
  /// Where the call in progress stands on the stack, to notice when an exception or a longjmp leaves it.
  std::uintptr_t stack_position = 0;
  /// The ticks left to spend in short calls before the stack of one is unwound.
  std::int64_t until_look = INT64_MAX;
  /// Calls shorter than this many ticks are left out of the histogram of durations.
  Ticks brief = UINT64_MAX;
  format::Peer* last_peer = nullptr;
  /// Null unless the site's calls may wait.
  format::Stretches* stretches = nullptr;
  /// The total of the stretches at which their callers are next looked up.
  Ticks next_stretch_look = 0;
  /// This member and the next three belong to `CallSampler`.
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
  /// How many of the site's first calls were unwound, and the time that later sampled calls represent.
  std::uint32_t looks = 0;
  Ticks looked_at = 0;
  /// The callers of the last sampled call, and how often they have differed from those of the one before.
  std::uint32_t sampled_callers = 0;
  std::uint32_t path_changes = 0;
  /// Set for a call from Python. `frames` then holds the Python frame's identity instead of an address.
  std::unique_ptr<Frame> script_line;
  /// A hash of the modules and offsets that `frames` resolved to, and the count of unloads at that time.
  std::uint64_t meaning = 0;
  std::uint32_t unloads = 0;

  [[nodiscard]] bool is_timed() const { return mode <= Mode::detailed; }
  [[nodiscard]] bool is_inside_mpi() const {
    const Site* outer = parent;
    while (outer != nullptr && !outer->timer.is_mpi()) outer = outer->parent;
    return outer != nullptr;
  }
};

}  // namespace taushim
