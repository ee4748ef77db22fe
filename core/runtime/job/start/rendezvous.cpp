#include "core/runtime/job/start/rendezvous.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/base/file_requests.hpp"
#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/runtime/job/start/store_folder.hpp"
#include "core/runtime/messages/exchange.hpp"

namespace taushim {

void Rendezvous::begin(const Environment& environment, const Path& start_folder, Meeting meeting) {
  launch_ = identify_launch(environment);
  if (!launch_ && !settings_.job_id.empty()) launch_ = Launch{settings_.job_id, settings_.job_id, true};
  if (!launch_) return;
  // A session, unlike MPI_Init, may start on some ranks long before others, so they do not gather for it.
  join_folder(environment, start_folder, *launch_, std::string(meeting.name),
              meeting.is_world() ? ranks_on_node(environment) : 1);
}

// Programs of one rank that run side by side in a Slurm step all have the step's id. The one that made the
// folder keeps it.
bool Rendezvous::needs_own_folder(int world_size) const {
  return !launch_ || (world_size == 1 && folder_ && !folder_->made_here);
}

void Rendezvous::take_own_folder(const Environment& environment, const Path& start_folder) {
  Launch own = unique_launch();
  own.command_id = value_of(environment, kCommandIdVariable);
  if (launch_) {
    own.name = fmt::format("{}-{}", launch_->name, own.name);
    own.start = launch_->start;
  }
  node_.leave();
  // Taking the roll call's result also withdraws our signature from the shared folder.
  if (std::optional<RunFolder> shared = std::exchange(folder_, std::nullopt); shared && shared->roll)
    unless_it_throws([&] { return shared->roll->take(0, 1); });
  join_folder(environment, start_folder, std::move(own), std::nullopt);
}

void Rendezvous::join_folder(const Environment& environment, const Path& start_folder, Launch launch,
                             std::optional<std::string> meeting, int ranks_to_gather) {
  if (!settings_.job_id.empty()) launch.name = settings_.job_id;
  const auto make_parent = [&] {
    // This is a file request, since it may look for the user's folder and ask a name service for the user.
    const Store store = request_files([start_folder, pattern = settings_.dir, environment] {
      return Store(start_folder, pattern, environment);
    });
    return make_store_folder(store, launch, SharedFiles::real());
  };
  folder_ = node_.find_folder(
      SharedFiles::real(),
      {folder_from(start_folder, settings_.dir), launch, unique_number(), std::move(meeting)}, make_parent,
      ranks_to_gather, settings_.live);
}

RollCall::Result Rendezvous::take_roll(int rank, int world_size) noexcept {
  if (!result_) result_ = node_.take(folder_ && folder_->roll ? &*folder_->roll : nullptr, rank, world_size);
  return *result_;
}

// If all ranks signed, no other launch is in the folder. Otherwise each rank creates a file to find out.
void Rendezvous::claim_rank(int rank) const {
  if (!folder_ || result_ == RollCall::Result::all) return;
  const Path claim = layout::roll_folder(folder_->path, folder_->run_id) / fmt::format("rank-{}", rank);
  if (SharedFiles::real().create(claim, "") == EEXIST) {
    throw std::runtime_error(fmt::format(
        "rank {} in {} is another launch's; give each its own TAUSHIM_JOB_ID", rank, folder_->path.native()));
  }
}

void Rendezvous::expect(Meeting meeting) noexcept {
  if (folder_ && folder_->roll && !result_)
    notices_.attempt("no roll call", [&] { folder_->roll->name_meeting(meeting.name); });
}

bool Rendezvous::meet(Meeting meeting, int rank, int world_size, RollCallMessages& messages) noexcept {
  if (settings_.all_ranks && meeting.is_world()) return true;
  if (has_everyone_) return *has_everyone_;
  const RollCall::Result result = take_roll(rank, world_size);
  has_everyone_ =
      world_size == 1 || agree_to_communicate(result, rank, world_size, messages, SharedFiles::real());
  if (!*has_everyone_) notices_.attempt("no summary", [&] { say_why_ranks_are_alone(result); });
  return *has_everyone_;
}

void Rendezvous::leave() noexcept {
  if (has_everyone_) return;
  notices_.add(
      "no communicator of the whole job was made while just one session was open, so the merge and the "
      "summary are skipped; `taushim report` reads all ranks");
  // The roll could stay open for a later MPI_Init, but the next launch must not sign it.
  if (folder_ && folder_->roll && launch_->id_repeats) folder_->roll->close();
}

void Rendezvous::say_why_ranks_are_alone(RollCall::Result result) {
  if (result == RollCall::Result::all) {
    notices_.add(
        "a rank was late at the start or could not make a communicator, so the merge and the summary are "
        "skipped; "
        "`taushim report` reads all ranks");
  } else if (!launch_) {
    notices_.add(
        "this launcher gives no job id, so each rank writes a folder of its own; set TAUSHIM_JOB_ID to a "
        "name for the run");
  } else if (folder_ && !store_.has_stalled()) {
    notices_.add("merge skipped", fmt::format("not every rank has the shim and can write to {} in time, so "
                                              "the merge and the summary are skipped; "
                                              "`taushim report` reads the ranks that are there",
                                              folder_->path.native()));
  }
}

}  // namespace taushim
