#pragma once

#include <map>

#include "core/runtime/observe/samples/stack_reader.hpp"
#include "core/runtime/observe/thread_accounts.hpp"

namespace taushim {

/// Counts samples in the live block.
class SampleCounts {
 public:
  /// `unit` is the seconds that a count stands for. With `keeps_threads_apart`, a thread that never calls MPI
  /// gets a record, and so a TAU profile.
  SampleCounts(Recorder& recorder, const LiveSites& sites, double unit, bool keeps_threads_apart)
      : recorder_(recorder), sites_(sites), unit_(unit), keeps_threads_apart_(keeps_threads_apart) {}

  /// Also updates `thread` with what the sample shows about it.
  void add(pid_t id, ThreadAccount& thread, const StackSample& sample, const StackReader::Stack& stack);

 private:
  /// Ordered so that nearby addresses with the same callers are neighbours.
  struct Key {
    std::uint32_t thread = 0;
    std::uint32_t site = 0;
    std::uint16_t flags = 0;
    std::uint16_t callers = 0;
    /// UINT32_MAX for a sample without a frame.
    std::uint32_t module = UINT32_MAX;
    FrameKind kind = FrameKind::native;
    std::uint64_t offset = 0;

    auto operator<=>(const Key&) const = default;  // NOLINT(readability-implicit-bool-conversion)
  };

  format::Samples* record_for(Key key);

  Recorder& recorder_;
  const LiveSites& sites_;
  const double unit_;
  const bool keeps_threads_apart_;
  /// CPU time that does not yet add up to a whole unit.
  double uncounted_ = 0;
  std::map<Key, format::Samples*> records_;
};

}  // namespace taushim
