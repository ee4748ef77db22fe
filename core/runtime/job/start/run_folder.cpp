#include "core/runtime/job/start/run_folder.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <vector>

#include "core/base/clock.hpp"
#include "core/base/file_requests.hpp"
#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"

namespace taushim {
namespace {

std::optional<LaunchFile> owner_of(SharedFiles& files, const Path& folder) {
  std::string text;
  return files.read(layout::launch_file(folder), text) == 0 ? std::optional(LaunchFile::parse(text))
                                                            : std::nullopt;
}

// Builds the folder under a hidden name and renames it, so whoever sees it also sees all that is in it.
// Returns zero or an errno.
int make_whole(SharedFiles& files, const Path& folder, const FolderRequest& request) {
  const Path draft = request.parent / fmt::format(".{}{:016x}", layout::kRunPrefix, request.own_id);
  const Path launch_file = layout::launch_file(draft);
  const std::string launch =
      LaunchFile{request.launch.id, epoch_nanoseconds(), request.own_id, request.launch.command_id}.text();
  std::vector<Path> folders = {draft, layout::data_folder(draft)};
  if (request.meeting) {
    for (Path& each : RollCall::folders_of(layout::roll_folder(draft, request.own_id)))
      folders.push_back(std::move(each));
  }
  int error = 0;
  for (const Path& each : folders) {
    if (error == 0 || error == EEXIST) error = files.make_folder(each);
  }
  if (error == 0 || error == EEXIST) error = files.create(launch_file, launch);
  if (error == 0) error = files.rename(draft, folder);
  if (error == 0) return 0;
  // A rename may have worked although it reported a failure. This node's cache may then still resolve the
  // draft's name to the run's folder, so the server must confirm that the draft exists before we empty it.
  if (const int again = files.make_folder(draft); again != EEXIST) {
    if (again == 0) files.remove_folder(draft);
    return error;
  }
  files.remove(launch_file);
  for (; !folders.empty(); folders.pop_back()) files.remove_folder(folders.back());
  return error;
}

// Returns the folder's launch file, or nothing if the name is taken by something other than a run.
std::optional<LaunchFile> find_or_make(SharedFiles& files, const Path& folder, const FolderRequest& request) {
  constexpr int kTriesToMake = 3;
  if (auto owner = owner_of(files, folder)) return owner;
  // A failed lookup may come from a cache, so we ask the server to make the folder.
  int error = 0;
  for (int tries = 0; tries < kTriesToMake; ++tries) {
    if (tries != 0) files.sleep(std::chrono::milliseconds(10));
    error = make_whole(files, folder, request);
    if (error == 0) return LaunchFile{request.launch.id, 0, request.own_id};
    if (errno = error; error == kStalled) throw_file_error("make the folder", folder);
    // Two things clear a node's cached "no such file": trying to create the name, and on NFS, opening its
    // parent. We try both.
    if (files.make_folder(folder) == 0) files.remove_folder(folder);
    if (auto owner = owner_of(files, folder)) return owner;
    std::set<std::string> names;
    files.list(request.parent, names);
    if (auto owner = owner_of(files, folder)) return owner;
  }
  // In a folder with the sticky bit, renaming onto another user's folder fails with a different errno.
  if (files.owner(folder) == Owner::another_user) return std::nullopt;
  if (errno = error; error != EEXIST && error != ENOTEMPTY && error != ENOTDIR)
    throw_file_error("make the folder", folder);
  return std::nullopt;
}

}  // namespace

RunFolder find_run_folder(SharedFiles& files, const FolderRequest& request) {
  const Launch& launch = request.launch;
  for (int attempt = 1;; ++attempt) {
    const std::string suffix = attempt == 1 ? "" : fmt::format("-{}", attempt);
    RunFolder folder{request.parent / fmt::format("{}{}{}", layout::kRunPrefix, launch.name, suffix)};
    const std::optional<LaunchFile> owner = find_or_make(files, folder.path, request);
    // A run without an id was written by a release with a different roll call, so we cannot join it.
    if (!owner || owner->launch_id != launch.id || owner->run_id == 0) continue;
    folder.run_id = owner->run_id;
    folder.made_here = owner->run_id == request.own_id;
    // Anyone can foresee an id such as Slurm's, and two users may choose the same name.
    if (!folder.made_here && files.owner(folder.path) != Owner::this_user) continue;
    if (!request.meeting) return folder;
    RollCall& roll = folder.roll.emplace(files, layout::roll_folder(folder.path, folder.run_id),
                                         fmt::format("{:016x}", request.own_id), request.ranks);
    if (roll.sign(*request.meeting)) return folder;
    // The roll is closed, so we are late or the folder is an earlier launch's. A full roll proves the latter.
    if (folder.made_here || (!launch.id_repeats && roll.settle() == RollCall::Result::some)) {
      folder.roll.reset();
      return folder;
    }
  }
}

}  // namespace taushim
