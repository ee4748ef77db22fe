#include "core/runtime/observe/samples/sample_counts.hpp"

#include <algorithm>

#include "core/format/record_bytes.hpp"

namespace taushim {

void SampleCounts::add(pid_t id, ThreadAccount& thread, const StackSample& sample,
                       const StackReader::Stack& stack) {
  using Samples = format::Samples;
  const bool is_main = thread.owner == ThreadAccount::Owner::main;
  thread.is_from_openmp |= !is_main && stack.started_by == CodeKind::openmp;
  if (!is_main && (stack.is_ours || stack.is_of_device)) {
    thread.owner = ThreadAccount::Owner::other;
    return;
  }

  const Site* const open = sample.open_site;
  Key key{.thread = open != nullptr
                        ? open->record->thread
                        : recorder_.threads().sampled_thread(id, keeps_threads_apart_).value_or(0),
          .site = open != nullptr ? open->id : 0};
  const bool is_open_in_mpi = open != nullptr && open->timer.is_mpi();
  const bool is_in_mpi = stack.is_in_mpi || is_open_in_mpi;
  const auto codes = std::span(stack.codes).first(is_in_mpi == stack.is_in_mpi ? stack.codes.size() : 0);
  if (is_in_mpi && !is_open_in_mpi)
    key.site = codes.empty() ? 0 : sites_.site_at(key.thread, codes.front().frame);

  const bool is_idle = !is_in_mpi && stack.is_idle;
  thread.yields |= is_idle && stack.yields;
  (is_in_mpi ? thread.sampled_in_mpi : is_idle ? thread.sampled_idle : thread.sampled_work) += sample.seconds;
  const bool is_in_device = !is_in_mpi && stack.is_in_device;
  if (is_in_device) thread.sampled_in_device += sample.seconds;

  // Sample periods vary, so time is counted in fixed units. The sample that completes a unit gets it.
  uncounted_ += sample.seconds;
  const auto count = static_cast<std::uint64_t>(uncounted_ / unit_);
  if (count == 0) return;
  uncounted_ -= static_cast<double>(count) * unit_;

  if (!codes.empty()) {
    std::tie(key.module, key.kind, key.offset) =
        std::tuple(codes.front().frame.module, codes.front().frame.kind, codes.front().frame.offset);
    key.callers =
        static_cast<std::uint16_t>(recorder_.callers().id_of(codes.subspan(1), CallerTree::kRoomForSamples));
  }
  const bool is_cut_off = !stack.is_whole || (key.callers == 0 && codes.size() > 1);
  key.flags = static_cast<std::uint16_t>(
      (is_main ? 0 : Samples::other_thread) | (is_in_mpi && key.site == 0 ? Samples::in_mpi : 0) |
      (is_idle ? Samples::idle : 0) | (is_cut_off ? Samples::cut_off : 0) |
      (stack.is_in_file_call ? Samples::in_file_call : 0) | (is_in_device ? Samples::in_device : 0));
  if (Samples* const record = record_for(key)) record->count += count;
}

// Past `kExactRecords`, a sample joins the record of a nearby address with the same callers. Past
// `kMostRecords`, it is counted without a frame.
format::Samples* SampleCounts::record_for(Key key) {
  constexpr std::size_t kExactRecords = 4096, kMostRecords = 6144;
  constexpr std::uint64_t kNear = 1024;
  const auto next = records_.lower_bound(key);
  if (next != records_.end() && next->first == key) return next->second;
  if (records_.size() >= kExactRecords && key.kind == FrameKind::native) {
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
  const format::Frame frame{key.module, key.kind, key.offset};
  const format::Samples fresh{.thread = key.thread,
                              .site = key.site,
                              .frames = has_frame ? 1U : 0U,
                              .callers = key.callers,
                              .flags = key.flags};
  return record = static_cast<format::Samples*>(
             recorder_.block().append(format::encode(fresh, has_frame ? format::bytes_of(frame) : "")));
}

}  // namespace taushim
