#include "tools/analysis/store/store_reader.hpp"

#include <pwd.h>

#include <algorithm>
#include <mutex>

#include "core/format/folder/exit_file.hpp"
#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/run/several_cores.hpp"

namespace taushim {
namespace {

// The files that may be written or removed after rank 0 has left its record.
struct LateFiles {
  std::string stamp;
  bool may_have_failed = false;
  bool has_exits = false;
  bool is_pruned = false;

  static LateFiles of(const Path& run) {
    const Path data = layout::data_folder(run);
    LateFiles late;
    for (const std::string& name : names_in(data)) {
      late.is_pruned |= name == layout::kPrunedName;
      const bool is_exits = name.starts_with(layout::kExitsPrefix);
      if (!is_exits && !name.starts_with(layout::kNodePrefix) && name != layout::kCommandName) continue;
      (is_exits ? late.has_exits : late.may_have_failed) = true;
      std::error_code ignored;
      late.stamp += fmt::format("{}:{} ", name, file_size(data / name, ignored));
    }
    return late;
  }
};

// Returns false if a process failed there, since that changes more than the times.
bool add_time_after_finalize(RunRow& row, const Path& run) {
  double longest = 0;
  for (const auto& [rank, values] : read_exits(run, LaunchFile::of(run).run_id)) {
    if (values.contains(metrics::kExitStatus.name)) return false;
    longest = std::max(longest, value_of(values, metrics::kFinalizeSeconds) +
                                    value_of(values, metrics::kAfterFinalize.seconds));
    row.cpu_seconds += value_of(values, metrics::kAfterFinalize.cpu_seconds);
    row.useful_seconds += value_of(values, metrics::kAfterFinalize.cpu_seconds);
  }
  row.wall_seconds += longest;
  return true;
}

std::string name_of_owner(const std::string& folder) {
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0) return {};
  // A site's user database may be a slow server.
  static auto& mutex = *new std::mutex;
  static auto& names = *new std::map<uid_t, std::string>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = names.try_emplace(status.st_uid, std::to_string(status.st_uid));
  if (const passwd* account = is_new ? getpwuid(status.st_uid) : nullptr) entry->second = account->pw_name;
  return entry->second;
}

std::optional<RunRecord> record_in(const Path& run, const LateFiles& late, RunRecord::Depth depth) {
  const Path file = late.is_pruned ? layout::pruned_file(run) : layout::record_file(run);
  std::optional<RunRecord> record = RunRecord::parse(try_read_file(file).value_or(""), depth);
  if (late.is_pruned) {
    if (!record) throw std::runtime_error(file.native() + " is damaged, or is of a later version");
    record->row.is_pruned = true;
    return record;
  }
  const bool holds =
      record && (record->stamp ? *record->stamp == late.stamp
                               : !late.may_have_failed &&
                                     (!late.has_exits || add_time_after_finalize(record->row, run)));
  return holds ? std::move(record) : std::nullopt;
}

}  // namespace

std::optional<RunRecord> stored_record(const Path& run, RunRecord::Depth depth) {
  return record_in(run, LateFiles::of(run), depth);
}

RunRecord StoreReader::read(const std::string& folder, RunRecord::Depth depth) const {
  const Path run = folder;
  RunRecord record;
  try {
    const LateFiles late = LateFiles::of(run);
    std::optional<RunRecord> stored = record_in(run, late, depth);
    record = stored ? std::move(*stored) : derive_(run);
    record.stamp = late.stamp;
  } catch (const std::exception& error) {
    record.row.error = error.what();
  }
  record.row.folder = folder;
  if (record.row.start == 0) record.row.start = static_cast<double>(LaunchFile::of(run).start) / 1e9;
  if (record.row.user.empty()) record.row.user = name_of_owner(folder);
  return record;
}

void StoreReader::for_each(std::span<const std::string> folders, RunRecord::Depth depth,
                           const std::function<void(RunRecord&&)>& visit) const {
  make_on_several_cores(
      folders.size(), 1, [&](std::size_t i) { return read(folders[i], depth); }, visit);
}

}  // namespace taushim
