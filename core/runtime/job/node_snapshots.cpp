#include "core/runtime/job/node_snapshots.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "core/base/guest.hpp"
#include "core/base/output.hpp"
#include "core/format/codec.hpp"
#include "core/format/joint_file.hpp"
#include "core/format/run_layout.hpp"

namespace taushim {
namespace {

// A member has its block ready before it comes, so only one that is stopped takes this long to send it.
constexpr std::chrono::seconds kWaitForBlock(1);

int rank_of_block(std::string_view block) { return format::take<format::Header>(block).rank; }

std::uint64_t calls_in_block(std::string_view block) {
  format::take<format::Header>(block);
  return calls_in_records(block);
}

// Throws if there is a file that cannot be read, since to replace it would lose those ranks.
void carry_over(const Path& path, const std::set<int>& present, Output& out) {
  std::optional<JointFile> earlier;
  try {
    earlier.emplace(path, O_RDONLY);
  } catch (const std::system_error& error) {
    if (error.code().value() == ENOENT) return;
    throw;
  }
  for (const JointFile::Part& part : earlier->parts()) {
    if (!present.contains(part.header.rank)) out.write(earlier->read(part));
  }
}

}  // namespace

NodeSnapshots::NodeSnapshots(const LiveBlock& block, const Path& run, const NodeGroup& group,
                             std::chrono::milliseconds least_interval)
    : block_(block),
      path_(layout::node_file(run, group.id)),
      group_id_(group.id),
      group_size_(group.size),
      least_interval_(least_interval),
      interval_(least_interval) {}

// The ranks of a node share this clock. The group's id shifts the moments, so that a file server sees an even
// load. Each interval's moments are among those of any shorter one, so ranks that disagree on it still meet.
std::chrono::nanoseconds NodeSnapshots::until_next() const {
  const auto period = static_cast<std::uint64_t>(std::chrono::nanoseconds(interval_).count());
  return std::chrono::nanoseconds(period - (monotonic_nanoseconds() + group_id_ / 2) % period);
}

void NodeSnapshots::space_out(std::chrono::nanoseconds least) {
  while (interval_ < least) interval_ *= 2;
}

bool NodeSnapshots::write(const std::function<bool()>& may_write) noexcept {
  try {
    const std::uint64_t cpu_before = thread_cpu_nanoseconds();
    const std::string own = block_.copy();
    const NodeGathering gathering(fmt::format("live-{:016x}", group_id_), group_size_,
                                  LocalSocket::in(least_interval_ / 2));
    if (gathering.role() == NodeGathering::Role::member) return contribute(gathering.leader(), own);
    if (gathering.role() == NodeGathering::Role::alone || !may_write()) return false;
    lead(gathering, own, cpu_before);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool NodeSnapshots::contribute(const LocalSocket& leader, std::string_view own) {
  const LocalSocket::Deadline deadline = LocalSocket::in(least_interval_);
  if (!leader.send(own, deadline)) return false;
  const auto answer = leader.receive(deadline);
  if (!answer) return false;
  interval_ = std::max(least_interval_, decode_value<std::chrono::milliseconds>(*answer));
  return true;
}

// It holds one member's block at a time. A member is answered only once its block is in the file.
void NodeSnapshots::lead(const NodeGathering& gathering, std::string_view own, std::uint64_t cpu_before) {
  FileOutput out(path_);
  out.write(own);
  std::set<int> present = {rank_of_block(own)};
  std::vector<const LocalSocket*> saved;
  for (const LocalSocket& member : gathering.members()) {
    const auto block = member.receive(LocalSocket::in(kWaitForBlock));
    if (!block || !present.insert(rank_of_block(*block)).second) continue;
    out.write(*block);
    saved.push_back(&member);
  }
  if (std::ssize(present) < group_size_) carry_over(path_, present, out);
  out.finish();

  interval_ = least_interval_;
  space_out(100 * std::chrono::nanoseconds(thread_cpu_nanoseconds() - cpu_before));
  for (const LocalSocket* member : saved) static_cast<void>(member->send(format::bytes_of(interval_), {}));
}

// In place, which needs no more room on the disk.
void NodeSnapshots::mark_as_behind() const noexcept {
  try {
    const std::string own = block_.copy();
    JointFile file(path_, O_RDWR);
    auto part = file.part_of(rank_of_block(own));
    if (!part) return;
    const std::uint64_t calls = calls_in_block(own);
    part->header.flags |= format::outgrew_file;
    part->header.unsaved_calls = calls - std::min(calls, calls_in_block(file.read(*part)));
    file.rewrite_header(*part);
  } catch (const std::exception&) {
    // The block is then just old.
  }
}

}  // namespace taushim
