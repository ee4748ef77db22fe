#pragma once

#include <map>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/format/records.hpp"
#include "core/runtime/stacks/code_kind.hpp"

namespace taushim {

class Recorder;

/// An address as the data file names it.
struct Code {
  format::Frame frame;
  CodeKind kind = CodeKind::application;
};

/// The process's `Caller` records, for any thread. Throws where memory or the block runs out.
class CallerTree {
 public:
  /// Samples stop adding callers first, so that those of MPI calls still find room.
  static constexpr std::size_t kRoomForSamples = 4096;
  static constexpr std::size_t kRoomForCalls = 8192;

  explicit CallerTree(Recorder& recorder) : recorder_(recorder) {}

  /// Innermost first, as `addresses` are. If the stack `is_whole`, the frames that start the process or the
  /// thread are left out.
  std::vector<Code> describe(std::span<const void* const> addresses, bool is_whole);
  /// The id of the first of `stack`, without our own frames. Zero if that needs more than `room` callers in
  /// all.
  std::uint32_t id_of(std::span<const Code> stack, std::size_t room);

 private:
  Code code_at(const void* address);

  Recorder& recorder_;
  std::mutex mutex_;
  std::unordered_map<const void*, Code> codes_;
  /// The recorder's count, as of which `codes_` hold.
  std::uint32_t unloads_ = 0;
  /// By parent, module and offset.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>, std::uint32_t> ids_;
};

}  // namespace taushim
