#include "wrappers/shared_objects.hpp"

#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"
#include "wrappers/communicators.hpp"

namespace taushim::shared_objects {
namespace {

using format::SharedObject;

struct Table {
  std::mutex mutex;
  std::unordered_map<std::uintptr_t, SharedObject*> open;
  std::vector<SharedObject*> spare;
};

Table& the_table() {
  static auto* const table = new Table;
  return *table;
}

// Without memory for the table, a hang on the object merely goes unnamed.
void with_table(auto use) noexcept {
  const ErrnoScope keep_errno;
  if (ProcessMeasurement::instance()->recorder().is_stopped()) return;
  unless_it_throws([&] {
    const std::lock_guard lock(the_table().mutex);
    return use(the_table()), true;
  });
}

}  // namespace

void add(std::uintptr_t handle, std::uint64_t type, MPI_Comm parent) noexcept {
  constexpr std::size_t kMostObjects = 4096;
  const format::Communicator* const maker = facts_of(parent).record;
  if (maker == nullptr || maker->key == 0) return;
  const std::uint64_t hash =
      format::Instances::hash_of(maker->key, static_cast<std::uint32_t>(maker->collectives));
  SharedObject object{.key = type << SharedObject::kTypeShift | hash >> (64 - SharedObject::kTypeShift),
                      .handle = handle,
                      .rank = maker->rank,
                      .size = maker->size};
  with_table([&](Table& table) {
    if (table.open.size() >= kMostObjects) return;
    // The handle is still listed if its earlier object was freed unseen.
    SharedObject*& record = table.open[handle];
    if (record == nullptr && !table.spare.empty()) {
      record = table.spare.back();
      table.spare.pop_back();
    }
    if (record != nullptr) {
      object.header = record->header;
      *record = object;
    } else if ((record = ProcessMeasurement::instance()->recorder().block().add(object)) == nullptr) {
      table.open.erase(handle);
    }
  });
}

void count_collective(std::uintptr_t handle) noexcept {
  with_table([&](Table& table) {
    if (const auto found = table.open.find(handle); found != table.open.end()) ++found->second->collectives;
  });
}

void remove(std::uintptr_t handle) noexcept {
  with_table([&](Table& table) {
    const auto entry = table.open.extract(handle);
    if (!entry) return;
    ++entry.mapped()->collectives;
    entry.mapped()->handle = 0;
    table.spare.push_back(entry.mapped());
  });
}

}  // namespace taushim::shared_objects
