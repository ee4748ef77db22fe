#include "core/runtime/job/node_snapshots.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "core/base/guest.hpp"
#include "core/format/codec.hpp"
#include "core/format/folder/joint_file.hpp"
#include "core/format/folder/run_layout.hpp"

namespace taushim {
namespace {

// A member has its block ready before it comes, so only one that is stopped takes this long to send it.
constexpr std::chrono::seconds kWaitForBlock(1);
constexpr std::chrono::seconds kWaitToBeLetIn(1);

format::Header header_of_block(std::string_view block) { return format::take<format::Header>(block); }

// Throws if the file cannot be read, since to go on would lose those ranks.
void carry_over(const Path& path, const std::set<int>& present, SnapshotWriter& out) {
  JointFile earlier(path, O_RDONLY);
  for (const JointFile::Part& part : earlier.parts()) {
    if (auto block = present.contains(part.header.rank) ? std::nullopt : earlier.read(part))
      out.add(std::move(*block));
  }
}

}  // namespace

NodeSnapshots::NodeSnapshots(const LiveBlock& block, const Path& run, const NodeGroup& group,
                             SnapshotPace& pace)
    : block_(block),
      path_(layout::node_file(run, group.id)),
      group_id_(group.id),
      group_size_(group.size),
      pace_(pace) {}

// The ranks of a node share this clock. The group's id shifts the moments, so that a file server sees an even
// load. Each interval's moments are among those of any shorter one.
std::chrono::nanoseconds NodeSnapshots::until_next() const {
  const auto period = static_cast<std::uint64_t>(std::chrono::nanoseconds(pace_.interval()).count());
  return std::chrono::nanoseconds(period - (monotonic_nanoseconds() + group_id_ / 2) % period);
}

bool NodeSnapshots::write(const std::function<bool()>& may_make_file) noexcept {
  try {
    std::string own = block_.copy();
    const NodeGathering gathering(fmt::format("live-{:016x}", group_id_), group_size_,
                                  LocalSocket::in(kWaitToBeLetIn));
    if (gathering.role() == NodeGathering::Role::member) return contribute(gathering.leader(), own);
    return gathering.role() == NodeGathering::Role::leader && lead(gathering, std::move(own), may_make_file);
  } catch (const std::exception&) {
    return false;
  }
}

bool NodeSnapshots::contribute(const LocalSocket& leader, std::string_view own) {
  const LocalSocket::Deadline deadline = LocalSocket::in(kLongestWait - kWaitToBeLetIn);
  if (!leader.send(own, deadline)) return false;
  const auto answer = leader.receive(deadline);
  if (answer) pace_.follow(decode_value<std::chrono::milliseconds>(*answer));
  return answer.has_value();
}

// It holds one member's block at a time. A member is answered only once its block is in the file.
bool NodeSnapshots::lead(const NodeGathering& gathering, std::string own,
                         const std::function<bool()>& may_make_file) {
  pace_.begin();
  const format::Header header = header_of_block(own);
  SnapshotWriter out(path_, header.run_id);
  if (out.is_new() && !may_make_file()) return false;
  out.add(std::move(own));
  std::set<int> present = {header.rank};
  std::vector<const LocalSocket*> saved;
  for (const LocalSocket& member : gathering.members()) {
    auto block = member.receive(LocalSocket::in(kWaitForBlock));
    if (!block || !present.insert(header_of_block(*block).rank).second) continue;
    out.add(std::move(*block));
    saved.push_back(&member);
  }
  if (std::ssize(present) < group_size_ && !out.is_new()) carry_over(path_, present, out);
  out.finish();
  pace_.end();

  const std::chrono::milliseconds for_cost = pace_.for_cost();
  for (const LocalSocket* member : saved) static_cast<void>(member->send(format::bytes_of(for_cost), {}));
  return true;
}

}  // namespace taushim
