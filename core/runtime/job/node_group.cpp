#include "core/runtime/job/node_group.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <charconv>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/format/codec.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/runtime/job/node_gathering.hpp"
#include "core/runtime/record/live_block.hpp"

namespace taushim {
namespace {

// The wait for a gathering that is under way, after which a rank acts for itself.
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

// What the leader tells its members. An empty message instead says that it has not signed.
struct FolderOfGroup {
  std::string path;
  std::uint64_t run_id = 0;
  bool has_roll = false;
  NodeGroup group;
};
TAUSHIM_FIELDS(FolderOfGroup, path, run_id, has_roll, group)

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
                                    const std::function<Path()>& make_parent, int expected) {
  const auto make_and_find = [&] {
    request.parent = make_parent();
    return find_run_folder(files, request);
  };
  if (expected < 2) return make_and_find();
  // Only ranks that would have chosen the same folder and roll may stand for each other. Hosts that are
  // containers may share their sockets, but the launcher counts their ranks apart.
  utsname host{};
  uname(&host);
  const std::string name = digest(fmt::format("{} {} {} {} {}", request.launch.id, request.launch.name,
                                              request.meeting.value_or(""), request.parent.native(),
                                              static_cast<const char*>(host.nodename)));
  const NodeGathering gathering(name, expected, LocalSocket::in(kWaitToJoin));

  if (gathering.role() == NodeGathering::Role::member) {
    is_in_doubt_ = request.meeting.has_value();
    const auto answer = gathering.leader().receive(LocalSocket::in(kWaitForLeader));
    if (answer && !answer->empty()) {
      auto told = decode_value<FolderOfGroup>(*answer);
      RunFolder folder{told.path, told.run_id};
      if (told.has_roll) {
        folder.roll.emplace(files, layout::roll_folder(folder.path, folder.run_id), "", 0);
        folder.roll->rely_on_signature_of_another(request.meeting.value_or(""));
      }
      group_ = std::move(told.group);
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
    NodeGroup group{request.own_id, request.ranks,
                    try_read_file(layout::launch_file(folder.path)).value_or(""),
                    is_safe_to_map(layout::data_folder(folder.path))};
    gathering.tell_members(
        encode_value(FolderOfGroup{folder.path.native(), folder.run_id, folder.roll.has_value(), group}));
    group_ = std::move(group);
    return is_signer_ = true;
  });
  return folder;
}

RollCall::Verdict NodeRollCall::take(RollCall* roll, int rank, int world_size) noexcept {
  using Verdict = RollCall::Verdict;
  if (roll == nullptr) return is_in_doubt_ ? Verdict::unknown : Verdict::some;

  const int size = group_ ? group_->size : 1;
  const auto ask_server = [&] {
    return unless_it_throws([&] { return roll->take(rank, world_size, size); }).value_or(Verdict::unknown);
  };
  if (!group_ || world_size == 1) {
    const Verdict verdict = ask_server();
    return is_in_doubt_ && verdict == Verdict::some ? Verdict::unknown : verdict;
  }

  std::array<char, 32> name{};
  fmt::format_to(name.data(), "verdict-{:016x}", group_->id);
  const NodeGathering gathering(name.data(), size, LocalSocket::in(kWaitToJoin));
  if (gathering.role() == NodeGathering::Role::member) {
    const auto answer = gathering.leader().receive(LocalSocket::in(kWaitForLeader));
    if (answer == "all" || answer == "some") {
      roll->withdraw();
      return answer == "all" ? Verdict::all : Verdict::some;
    }
  }
  const Verdict verdict = ask_server();
  if (verdict != Verdict::unknown) gathering.tell_members(verdict == Verdict::all ? "all" : "some");
  return verdict;
}

}  // namespace taushim
