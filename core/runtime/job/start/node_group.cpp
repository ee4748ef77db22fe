#include "core/runtime/job/start/node_group.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <charconv>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/format/codec.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/format/record_walk.hpp"
#include "core/runtime/job/start/node_gathering.hpp"
#include "core/runtime/record/block/live_block.hpp"

namespace taushim {
namespace {

// How long a rank waits to be let into a gathering, before it acts for itself.
constexpr std::chrono::seconds kWaitToJoin(5);
// The leader only waits for the file server, with limits of its own. A member sees at once if it dies.
constexpr std::chrono::seconds kWaitForLeader(30);

// Zero unless the text begins with a digit.
int leading_number(std::string_view text) {
  int number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return std::max(number, 0);
}

// Slurm writes `2(x3),1` for three nodes with two tasks each and a fourth with one.
int slurm_tasks_on(std::int64_t node, std::string_view counts) {
  for (const std::string_view item : split(counts, ',')) {
    const std::size_t times = item.find("(x");
    node -= times == std::string_view::npos ? 1 : leading_number(item.substr(times + 2));
    if (node < 0) return leading_number(item);
  }
  return 0;
}

// What the leader tells a member. An empty message instead says that the leader has not signed.
struct FolderOfGroup {
  std::string path;
  std::uint64_t run_id = 0;
  bool has_roll = false;
  std::uint64_t group_id = 0;
  int group_size = 0;
  std::string launch_file;
  /// The bytes of the live file's index; empty if there is no such file.
  std::string index;
  std::uint32_t slot = 0;

  [[nodiscard]] NodeGroup group() const {
    NodeGroup made{group_id, group_size, launch_file};
    if (std::string_view bytes = index; !bytes.empty())
      made.slot = NodeSlot{layout::node_file(path, group_id), format::take<format::NodeIndex>(bytes), slot};
    return made;
  }
};
TAUSHIM_FIELDS(FolderOfGroup, path, run_id, has_roll, group_id, group_size, launch_file, index, slot)

}  // namespace

int ranks_of_launch(const Environment& environment) {
  for (const char* const name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const int ranks = leading_number(value_of(environment, name))) return ranks;
  }
  return 0;
}

int ranks_on_node(const Environment& environment) {
  constexpr int kMost = 4096;
  // Slurm comes last, since inside another launcher its tasks are that launcher's daemons.
  for (const char* const name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE"}) {
    if (const int ranks = leading_number(value_of(environment, name))) return std::min(ranks, kMost);
  }
  // Flux tells only the totals, and spreads tasks evenly unless it is asked not to.
  if (const int nodes = leading_number(value_of(environment, "FLUX_JOB_NNODES"));
      nodes != 0 && environment.contains("FLUX_TASK_RANK"))
    return std::min((leading_number(value_of(environment, "FLUX_JOB_SIZE")) - 1) / nodes + 1, kMost);
  return std::min(kMost, slurm_tasks_on(leading_number(value_of(environment, "SLURM_NODEID")),
                                        value_of(environment, "SLURM_STEP_TASKS_PER_NODE")));
}

RunFolder NodeRollCall::find_folder(SharedFiles& files, FolderRequest request,
                                    const std::function<Path()>& make_parent, int expected, LiveMode live) {
  const auto make_and_find = [&] {
    request.parent = make_parent();
    return find_run_folder(files, request);
  };
  if (expected < 2) return make_and_find();
  // Only ranks that would have chosen the same folder and roll may stand for each other. Hosts that are
  // containers may share their sockets, but the launcher counts their ranks apart.
  utsname host{};
  uname(&host);
  const std::string name =
      digest(fmt::format("{} {} {} {} {}", request.launch.id, request.launch.name, static_cast<int>(live),
                         request.parent.native(), static_cast<const char*>(host.nodename)));
  const NodeGathering gathering(name, expected, LocalSocket::in(kWaitToJoin));

  if (gathering.role() == NodeGathering::Role::member) {
    is_in_doubt_ = true;
    const auto answer = gathering.leader().receive(LocalSocket::in(kWaitForLeader));
    if (answer && !answer->empty()) {
      auto told = decode_value<FolderOfGroup>(*answer);
      RunFolder folder{told.path, told.run_id};
      if (told.has_roll) {
        folder.roll.emplace(files, layout::roll_folder(folder.path, folder.run_id), "", 0);
        folder.roll->rely_on_signature_of_another(request.meeting.value_or(""));
      }
      group_ = told.group();
      is_in_doubt_ = false;
      return folder;
    }
    if (answer) is_in_doubt_ = false;
    request.ranks = is_in_doubt_ ? 0 : 1;
  }
  if (gathering.members().empty()) return make_and_find();

  request.ranks = static_cast<int>(gathering.members().size()) + 1;
  RunFolder folder;
  try {
    folder = make_and_find();
  } catch (const std::exception&) {
    gathering.tell_members("");
    throw;
  }
  // This rank has signed, so it must return the folder whatever else fails.
  unless_it_throws([&] {
    FolderOfGroup told{
        folder.path,    folder.run_id, folder.roll.has_value(),
        request.own_id, request.ranks, try_read_file(layout::launch_file(folder.path)).value_or("")};
    unless_it_throws([&] {
      const NodeSlot first =
          NodeSlot::make_file(layout::node_file(folder.path, request.own_id), folder.run_id,
                              static_cast<std::uint32_t>(request.ranks), should_map_in(folder.path, live));
      return told.index = format::bytes_of(first.index);
    });
    group_ = told.group();
    is_signer_ = true;
    for (const LocalSocket& member : gathering.members()) {
      ++told.slot;
      static_cast<void>(member.send(encode_value(told), LocalSocket::in(NodeGathering::kQuiet)));
    }
    return true;
  });
  return folder;
}

void NodeRollCall::leave() noexcept {
  if (is_signer_ && group_->slot) files::unlink(group_->slot->path);
  *this = {};
}

RollCall::Result NodeRollCall::take(RollCall* roll, int rank, int world_size) noexcept {
  using Result = RollCall::Result;
  if (roll == nullptr) return is_in_doubt_ ? Result::unknown : Result::some;

  const int size = group_ ? group_->size : 1;
  const auto ask_server = [&] {
    return unless_it_throws([&] { return roll->take(rank, world_size, size); }).value_or(Result::unknown);
  };
  if (!group_ || world_size == 1) {
    const Result result = ask_server();
    return is_in_doubt_ && result == Result::some ? Result::unknown : result;
  }

  std::array<char, 32> name{};
  fmt::format_to(name.data(), "result-{:016x}", group_->id);
  const NodeGathering gathering(name.data(), size, LocalSocket::in(kWaitToJoin));
  if (gathering.role() == NodeGathering::Role::member) {
    const auto answer = gathering.leader().receive(LocalSocket::in(kWaitForLeader));
    if (answer == "all" || answer == "some") {
      roll->withdraw();
      return answer == "all" ? Result::all : Result::some;
    }
  }
  const Result result = ask_server();
  if (result != Result::unknown) gathering.tell_members(result == Result::all ? "all" : "some");
  return result;
}

}  // namespace taushim
