#include "core/runtime/record/block/instance_sample.hpp"

#include <algorithm>

#include "core/base/guest.hpp"

namespace taushim {

std::uint64_t InstanceSample::offer(const format::Instances::Entry& entry) noexcept {
  using format::Instances;
  const ErrnoScope keep_errno;
  const std::lock_guard lock(mutex_);
  if (record_ == nullptr) {
    // The whole record is too large to build on the application's stack.
    struct {
      format::RecordHeader header{Instances::kKind};
      std::uint64_t limit = UINT64_MAX;
    } start;
    record_ =
        static_cast<Instances*>(block_.append(format::bytes_of(start), sizeof(Instances) - sizeof start));
    if (record_ == nullptr) return 0;
  }
  Instances& record = *record_;
  const auto is_beyond = [&](const Instances::Entry& each) {
    return record.limit == 0 || Instances::hash_of(each.communicator, each.number) > record.limit;
  };
  if (is_beyond(entry)) return record.limit;
  record.entries[record.count] = entry;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  for (++record.count; record.count == record.entries.size();) {
    record.limit /= 2;
    record.count -=
        record.entries.end() - std::remove_if(record.entries.begin(), record.entries.end(), is_beyond);
  }
  return record.limit;
}

}  // namespace taushim
