#pragma once

#include <mutex>

#include "core/runtime/record/block/live_block.hpp"

namespace taushim {

/// A rank's sample of its blocking collectives; see `format::Instances`. Any thread may use it.
class InstanceSample {
 public:
  explicit InstanceSample(LiveBlock& block) : block_(block) {}

  /// Keeps the entry if its hash is within the limit. Returns the limit, which only ever falls.
  std::uint64_t offer(const format::Instances::Entry& entry) noexcept;

 private:
  LiveBlock& block_;
  std::mutex mutex_;
  format::Instances* record_ = nullptr;
};

}  // namespace taushim
