// Root prunes folders that their users can change meanwhile. So each folder is opened without following links
// and made the working directory, and is then read and changed with the rights of its owner.
#include "tools/analysis/store/pruning.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <grp.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/base/output.hpp"
#include "core/format/folder/run_layout.hpp"

namespace taushim {
namespace {

constexpr std::array kResultNames = {"summary.txt",
                                     "views.jsonl",
                                     "profile.[0-9]*.[0-9]*.[0-9]",
                                     "profile.[0-9]*.[0-9]*.[0-9]*[0-9]",
                                     "tauprofile.xml",
                                     "tautrace.*.trc",
                                     "events.[0-9]*.edf",
                                     "tau.trc",
                                     "tau.edf",
                                     "trace.pftrace",
                                     "traces.def",
                                     "traces.otf2"};
constexpr std::array kDataNames = {"rank*.dat",    "node-*.dat", "rank-*.journal",  "rank-*.communicators",
                                   "exits-*",      "hang-*",     "roll-*",          "analysis",
                                   "command.json", "row.json",   "messages-failed", ".*.json.*"};

class OwnersRights {
 public:
  explicit OwnersRights(const struct stat& status) {
    if (geteuid() != 0) return;
    setgroups(0, nullptr);
    setfsgid(status.st_gid);
    setfsuid(status.st_uid);
  }
  OwnersRights(const OwnersRights&) = delete;
  OwnersRights& operator=(const OwnersRights&) = delete;
  ~OwnersRights() {
    setfsuid(geteuid());
    setfsgid(getegid());
  }
};

// Null if a link is in the way.
std::unique_ptr<File> open_below(const File& top, const Path& path) {
  std::unique_ptr<File> folder;
  for (const Path& name : path) {
    const int parent = (folder ? *folder : top).descriptor();
    struct stat status {};
    if (fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode))
      return nullptr;
    const int descriptor = openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) throw_file_error("open", name);
    folder = std::make_unique<File>(descriptor, name);
  }
  return folder;
}

void enter(const File& folder) {
  if (fchdir(folder.descriptor()) != 0) throw_file_error("enter", folder.path());
}

std::uint64_t bytes_at(const Path& path) {
  constexpr std::uint64_t kBlockBytes = 512;
  struct stat status {};
  const auto own = [&](const Path& each) {
    return lstat(each.c_str(), &status) == 0 ? kBlockBytes * static_cast<std::uint64_t>(status.st_blocks) : 0;
  };
  std::uint64_t sum = own(path);
  if (!S_ISDIR(status.st_mode)) return sum;
  for (const auto& inner : std::filesystem::recursive_directory_iterator(path)) sum += own(inner);
  return sum;
}

// Returns the bytes of the files that we wrote there. Whatever else the user keeps in the folder stays.
std::uint64_t clear(const File& folder, std::span<const char* const> patterns, bool is_dry_run) {
  enter(folder);
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    const std::string name = entry.path().filename();
    const auto matches = [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; };
    const bool is_ours =
        is_directory(entry.symlink_status())
            ? (name.starts_with("roll-") && std::ranges::any_of(patterns, matches)) ||
                  (name == "traces" && std::filesystem::exists("traces.otf2"))
            : is_regular_file(entry.symlink_status()) && std::ranges::any_of(patterns, matches);
    if (is_ours) names.insert(name);
  }
  std::uint64_t bytes = 0;
  for (const std::string& name : names) {
    bytes += bytes_at(name);
    if (!is_dry_run) std::filesystem::remove_all(name);
  }
  return bytes;
}

// The record is on the disk before anything is removed. If another `prune` has stored one meanwhile, ours may
// have been made from half of the data.
void store_record(const File& data, const Path& name, const RunRecord& record) {
  enter(data);
  const Path draft = draft_of(name);
  files::unlink(draft);
  File file(draft, O_WRONLY | O_CREAT | O_EXCL);
  file.write(record.text());
  if (fsync(file.descriptor()) != 0) throw_file_error("write", name);
  file.close();
  if (!is_absent(layout::kPrunedName)) {
    files::unlink(draft);
  } else if (files::rename(draft, name) != 0 || fsync(data.descriptor()) != 0) {
    throw_file_error("write", name);
  }
}

}  // namespace

PrunedRun prune_run(const File& top, const Path& run, const Pruning& pruning, const StoreReader& reader) {
  using Outcome = PrunedRun::Outcome;
  const std::unique_ptr<File> folder = open_below(top, run);
  const std::unique_ptr<File> data = folder ? open_below(*folder, layout::data_folder("")) : nullptr;
  if (!data) return {Outcome::is_link};
  const struct stat status = folder->status();
  const OwnersRights rights(status);
  enter(*folder);
  const RunRecord record = reader.read(".", RunRecord::Depth::details);
  const RunRow& row = record.row;
  if (row.is_damaged()) throw std::runtime_error(row.error);
  if (row.ended == "running") return {Outcome::running};
  const double end = row.start > 0 ? row.start + row.held_seconds() - row.seconds_before_run
                                   : static_cast<double>(status.st_mtime);
  if (!row.is_pruned && end >= pruning.ended_before) {
    if (!pruning.is_dry_run && !stored_record(".", RunRecord::Depth::row))
      store_record(*data, layout::kRecordName, record);
    return {Outcome::too_young};
  }
  if (!row.is_pruned && !pruning.is_dry_run) store_record(*data, layout::kPrunedName, record);
  const std::uint64_t bytes =
      clear(*data, kDataNames, pruning.is_dry_run) + clear(*folder, kResultNames, pruning.is_dry_run);
  return {row.is_pruned && bytes == 0 ? Outcome::pruned_before : Outcome::pruned, bytes};
}

}  // namespace taushim
