#pragma once

#include <optional>
#include <vector>

#include "core/runtime/record/recorder.hpp"

namespace taushim {

/// Samples are read some time after they were taken. By then the program may have closed the library that one
/// lay in, and another may have its addresses. This tells what an address meant at a sample's time.
class ModuleChanges {
 public:
  /// Call this before each batch of samples.
  void update(Recorder& recorder);

  /// Whether `address` may have meant something else at `time_ns` than it does now.
  [[nodiscard]] bool has_changed(const void* address, std::uint64_t time_ns) const;
  /// The frame that a changed address meant at `time_ns`, if that is known.
  [[nodiscard]] std::optional<Frame> earlier_meaning(const void* address, std::uint64_t time_ns) const;

 private:
  std::pair<std::uint64_t, std::uint64_t> loads_and_unloads_;
  std::vector<LoadedModule> loaded_;
  /// The modules unloaded and loaded since the previous batch. Both are empty if none was unloaded.
  std::vector<LoadedModule> gone_;
  std::vector<LoadedModule> come_;
  Unloads::Times unloads_;
};

}  // namespace taushim
