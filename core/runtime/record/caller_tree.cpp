#include "core/runtime/record/caller_tree.hpp"

#include <utility>

#include "core/base/changes.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"

namespace taushim {

Code CallerTree::code_at(const void* address) {
  constexpr std::size_t kMostAddresses = 4096;
  std::unique_lock lock(mutex_);
  if (note_change(known_unloads_, unloads_.count())) codes_.clear();
  if (const auto known = codes_.find(address); known != codes_.end()) return known->second;
  // `locate_code` takes the loader's lock, whose holder may be waiting for our mutex.
  lock.unlock();
  const Frame located = locate_code(address);
  const Code code{sites_.add_frame(located).value(), kind_of_module(located.module)};
  lock.lock();
  if (codes_.size() == kMostAddresses) codes_.clear();
  return codes_[address] = code;
}

std::vector<Code> CallerTree::describe(std::span<const void* const> addresses, bool is_whole) {
  std::vector<Code> stack;
  stack.reserve(addresses.size());
  for (const void* address : addresses) stack.push_back(code_at(address));
  if (!is_whole) return stack;
  // Drop the start-up frames: the program's `_start`, and then the libc frames that it calls.
  if (stack.size() > 2 && stack[stack.size() - 2].kind == CodeKind::libc) stack.pop_back();
  while (stack.size() > 1 && stack.back().kind == CodeKind::libc) stack.pop_back();
  return stack;
}

std::uint32_t CallerTree::id_of(std::span<const Code> stack, std::size_t room) {
  const std::lock_guard lock(mutex_);
  std::uint32_t id = 0;
  for (auto code = stack.rbegin(); code != stack.rend(); ++code) {
    if (code->kind == CodeKind::taushim || code->kind == CodeKind::wrapper) continue;
    const std::tuple key(id, code->frame.module, code->frame.offset);
    auto known = ids_.find(key);
    if (known == ids_.end()) {
      if (ids_.size() >= room) return 0;
      format::Caller record{
          {format::Caller::kKind}, static_cast<std::uint32_t>(ids_.size() + 1), id, code->frame};
      known = ids_.emplace(key, record.id).first;
      if (block_.append(format::bytes_of(record)) == nullptr) return ids_.erase(known), 0;
    }
    id = known->second;
  }
  return id;
}

}  // namespace taushim
