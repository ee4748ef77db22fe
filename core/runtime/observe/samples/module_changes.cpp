#include "core/runtime/observe/samples/module_changes.hpp"

#include <algorithm>
#include <utility>

namespace taushim {
namespace {

std::vector<LoadedModule> modules_not_in(const std::vector<LoadedModule>& others,
                                         std::vector<LoadedModule> modules) {
  std::erase_if(modules, [&](const LoadedModule& module) {
    return std::ranges::any_of(others, [&](const LoadedModule& other) {
      return other.extent.first == module.extent.first && other.frame == module.frame;
    });
  });
  return modules;
}

const LoadedModule* module_among(const std::vector<LoadedModule>& modules, const void* address) {
  const auto found = std::ranges::find_if(
      modules, [&](const LoadedModule& module) { return module.extent.contains(address); });
  return found != modules.end() ? &*found : nullptr;
}

}  // namespace

void ModuleChanges::update(Recorder& recorder) {
  gone_.clear();
  come_.clear();
  unloads_ = recorder.unloads().take_times();
  const auto counts = count_loads_and_unloads();
  if (counts == loads_and_unloads_) return;
  const std::vector<LoadedModule> before = std::exchange(loaded_, loaded_modules());
  const auto earlier_counts = std::exchange(loads_and_unloads_, counts);
  if (before.empty() || earlier_counts.second == counts.second) return;
  gone_ = modules_not_in(loaded_, before);
  come_ = modules_not_in(before, loaded_);
  // No time is known for the unload: the dlclose has not returned yet, or bypassed our wrapper.
  if (unloads_.first_ns == 0) unloads_ = {0, UINT64_MAX};
}

bool ModuleChanges::has_changed(const void* address, std::uint64_t time_ns) const {
  return time_ns <= unloads_.last_ns &&
         (module_among(gone_, address) != nullptr || module_among(come_, address) != nullptr);
}

std::optional<Frame> ModuleChanges::earlier_meaning(const void* address, std::uint64_t time_ns) const {
  const LoadedModule* const module = module_among(gone_, address);
  if (module == nullptr || time_ns >= unloads_.first_ns) return std::nullopt;
  Frame frame = module->frame;
  frame.offset += reinterpret_cast<std::uintptr_t>(address) - module->extent.first;
  return frame;
}

}  // namespace taushim
