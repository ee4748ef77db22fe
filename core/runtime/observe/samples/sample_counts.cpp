#include "core/runtime/observe/samples/sample_counts.hpp"

#include <algorithm>
#include <cstring>

#include "core/format/record_bytes.hpp"

namespace taushim {
namespace {

auto is_kind(CodeKind kind) {
  return [kind](const Code& code) { return code.kind == kind; };
}

}  // namespace

std::vector<Code> SampleCounts::unwind(const StackSample& sample, bool& is_whole) {
  if (std::exchange(unloads_, recorder_.unloads().count()) != unloads_) unwinder_.forget_rules();
  const auto read = [&](std::uintptr_t address) -> std::optional<std::uintptr_t> {
    const std::uintptr_t at = address - sample.registers.sp;
    std::uintptr_t word = 0;
    if (at >= sample.stack.size() || sample.stack.size() - at < sizeof word) return std::nullopt;
    std::memcpy(&word, sample.stack.data() + at, sizeof word);
    return word;
  };
  std::array<const void*, 80> addresses{};
  std::size_t depth = 0;
  std::optional<Frame> unloaded;
  is_whole = unwinder_.walk(sample.registers, read, [&](const void* address) {
    // The module was unloaded, and its unwind tables with it, so the walk ends here.
    if (modules_.has_changed(address, sample.time_ns))
      return unloaded = modules_.earlier_meaning(address, sample.time_ns), false;
    addresses[depth++] = address;
    return depth < addresses.size();
  });
  std::vector<Code> stack = recorder_.callers().describe({addresses.data(), depth}, is_whole);
  if (unloaded)
    stack.push_back({recorder_.sites().add_frame(*unloaded).value(), kind_of_module(unloaded->module)});
  return stack;
}

void SampleCounts::add(pid_t id, ThreadAccount& thread, const StackSample& sample) {
  using Samples = format::Samples;
  bool is_whole = false;
  std::vector<Code> stack = unwind(sample, is_whole);
  const bool is_main = thread.owner == ThreadAccount::Owner::main;
  const CodeKind started_by = is_whole && !is_main ? stack.back().kind : CodeKind::application;
  thread.is_from_openmp |= started_by == CodeKind::openmp;
  if (started_by == CodeKind::taushim || started_by == CodeKind::mpi_library) {
    thread.owner = ThreadAccount::Owner::other;
    return;
  }

  const Site* const open = sample.open_site;
  Key key{.thread = open != nullptr
                        ? open->record->thread
                        : recorder_.threads().sampled_thread(id, keeps_threads_apart_).value_or(0),
          .site = open != nullptr ? open->id : 0};
  const auto wrapper = std::find_if(stack.rbegin(), stack.rend(), is_kind(CodeKind::wrapper));
  const bool is_cut_inside_mpi =
      wrapper == stack.rend() && !is_whole && std::ranges::any_of(stack, is_kind(CodeKind::mpi_library));
  const bool is_open_in_mpi = open != nullptr && open->timer.is_mpi();
  const bool is_in_mpi = wrapper != stack.rend() || is_cut_inside_mpi || is_open_in_mpi;
  if (is_in_mpi) stack.erase(stack.begin(), wrapper != stack.rend() ? wrapper.base() : stack.end());
  std::erase_if(stack, is_kind(CodeKind::taushim));
  if (is_in_mpi && !is_open_in_mpi)
    key.site = stack.empty() ? 0 : sites_.site_at(key.thread, stack.front().frame);

  const auto innermost = std::ranges::find_if_not(stack, is_kind(CodeKind::libc));
  const bool is_idle = !is_in_mpi && innermost != stack.end() && innermost->kind == CodeKind::openmp;
  thread.yields |= is_idle && innermost != stack.begin();
  (is_in_mpi ? thread.sampled_in_mpi : is_idle ? thread.sampled_idle : thread.sampled_work) += sample.seconds;

  // Sample periods vary, so time is counted in fixed units. The sample that completes a unit gets it.
  uncounted_ += sample.seconds;
  const auto count = static_cast<std::uint64_t>(uncounted_ / unit_);
  if (count == 0) return;
  uncounted_ -= static_cast<double>(count) * unit_;

  if (!stack.empty()) {
    key.module = stack.front().frame.module;
    key.offset = stack.front().frame.offset;
    key.callers = static_cast<std::uint16_t>(
        recorder_.callers().id_of(std::span(stack).subspan(1), CallerTree::kRoomForSamples));
  }
  const bool is_cut_off = !is_whole || (key.callers == 0 && stack.size() > 1);
  key.flags = static_cast<std::uint16_t>((is_main ? 0 : Samples::other_thread) |
                                         (is_in_mpi && key.site == 0 ? Samples::in_mpi : 0) |
                                         (is_idle ? Samples::idle : 0) | (is_cut_off ? Samples::cut_off : 0));
  if (Samples* const record = record_for(key)) record->count += count;
}

// Past `kExactRecords`, a sample joins the record of a nearby address with the same callers. Past
// `kMostRecords`, it is counted without a frame.
format::Samples* SampleCounts::record_for(Key key) {
  constexpr std::size_t kExactRecords = 4096, kMostRecords = 6144;
  constexpr std::uint64_t kNear = 1024;
  const auto next = records_.lower_bound(key);
  if (next != records_.end() && next->first == key) return next->second;
  if (records_.size() >= kExactRecords) {
    for (const auto& neighbour : {next == records_.begin() ? next : std::prev(next), next}) {
      if (neighbour == records_.end()) continue;
      Key there = neighbour->first;
      if (std::exchange(there.offset, key.offset) - key.offset + kNear <= 2 * kNear && there == key)
        return neighbour->second;
    }
  }
  if (records_.size() >= kMostRecords) key = {key.thread, key.site, key.flags};
  format::Samples*& record = records_[key];
  if (record != nullptr) return record;

  const bool has_frame = key.module != UINT32_MAX;
  const format::Frame frame{key.module, FrameKind::native, key.offset};
  const format::Samples fresh{.thread = key.thread,
                              .site = key.site,
                              .frames = has_frame ? 1U : 0U,
                              .callers = key.callers,
                              .flags = key.flags};
  return record = static_cast<format::Samples*>(
             recorder_.block().append(format::encode(fresh, has_frame ? format::bytes_of(frame) : "")));
}

}  // namespace taushim
