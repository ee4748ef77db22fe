#include "core/format/folder/rank_files.hpp"

#include <fcntl.h>

#include <charconv>
#include <optional>

#include "core/base/text.hpp"
#include "core/format/folder/joint_file.hpp"
#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"

namespace taushim {
namespace {

// What lies between `prefix` and the suffix of data files.
std::optional<std::string_view> middle_of(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix) || !name.ends_with(layout::kRankSuffix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  name.remove_suffix(layout::kRankSuffix.size());
  return name;
}

std::optional<int> rank_in(std::string_view digits) {
  int rank = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), rank);
  return error == std::errc() && end == digits.end() ? std::optional(rank) : std::nullopt;
}

bool is_later(const std::optional<format::Header>& one, const std::optional<format::Header>& other) {
  return one && other && one->first_clock.ticks == other->first_clock.ticks &&
         one->last_clock.ticks > other->last_clock.ticks;
}

}  // namespace

RankFiles::RankFiles(const Path& run) {
  if (const LaunchFile launch = LaunchFile::of(run); !launch.launch_id.empty()) run_id_ = launch.run_id;
  try {
    index(run);
  } catch (const std::system_error&) {
    // The job may just have ended, and put its final files in the place of its nodes' files.
    places_.clear();
    index(run);
  }
}

void RankFiles::index(const Path& run) {
  const Path folder = layout::data_folder(run);
  const std::set<std::string> names = names_in(folder);
  for (const std::string& name : names) {
    if (const auto rank = rank_in(middle_of(name, layout::kRankPrefix).value_or("")))
      places_[*rank].file = std::make_shared<const Path>(folder / name);
  }
  if (std::error_code ignored; exists(layout::joint_rank_file(run), ignored))
    index_joint_file(layout::joint_rank_file(run), 1, std::nullopt);
  for (const std::string& name : names) {
    const std::vector<std::string_view> ends = split(middle_of(name, layout::kJointPrefix).value_or(""), '-');
    if (ends.size() != 2) continue;
    if (const auto first = rank_in(ends[0]), last = rank_in(ends[1]); first && last)
      index_joint_file(folder / name, *first, last);
  }
  for (const std::string& name : names) {
    if (middle_of(name, layout::kNodePrefix)) index_node_file(folder / name);
  }
}

std::optional<format::Header> RankFiles::header_at(const Place& place) {
  if (!place.file) return std::nullopt;
  try {
    if (const auto part = JointFile(*place.file, O_RDONLY).part_at(place.offset)) return part->header;
  } catch (const std::system_error&) {
    // The job has just removed it.
  }
  return std::nullopt;
}

// Without `last`, the file goes on to the job's last rank.
void RankFiles::index_joint_file(const Path& path, int first, std::optional<int> last) {
  const auto shared_path = std::make_shared<const Path>(path);
  JointFile file(path, O_RDONLY);
  std::uint64_t offset = 0;
  for (std::int64_t rank = first, end = last.value_or(first) + 1LL; rank < end; ++rank) {
    const auto part = file.part_at(offset);
    if (!part || part->header.rank != rank) {
      throw FormatError(
          fmt::format("{}: damaged: rank {} is not whole at byte {}", path.native(), rank, offset));
    }
    // A rank that uses MPI again after the joint file was written keeps a file of its own.
    Place& place = places_[part->header.rank];
    if (!is_later(header_at(place), part->header)) place = {shared_path, offset, part->header.used};
    if (!last) end = part->header.world_size;
    offset += part->header.used;
  }
}

// A rank may also be in a final file, or in one of its own. The latest data counts.
void RankFiles::index_node_file(const Path& path) {
  const auto shared_path = std::make_shared<const Path>(path);
  JointFile file(path, O_RDONLY);
  do {
    for (const JointFile::Part& part : file.parts()) {
      Place& place = places_[part.header.rank];
      if (!place.file || (place.file != shared_path && is_later(part.header, header_at(place))))
        place = {shared_path, part.offset, part.header.used, true};
    }
  } while (file.turn_to_older());
}

std::vector<int> RankFiles::ranks() const {
  std::vector<int> all;
  all.reserve(places_.size());
  for (const auto& [rank, place] : places_) all.push_back(rank);
  return all;
}

RankData RankFiles::read(int rank, Details details) const {
  RankData data = read_at(places_.at(rank), rank, details);
  // With TAUSHIM_ALL_RANKS, the parts of the joint file may come from ranks with folders of their own.
  const bool is_in_joint_file = places_.at(rank).size != 0 && !places_.at(rank).may_move;
  if (data.run_id != run_id_.value_or(data.run_id) && !is_in_joint_file)
    throw FormatError(
        fmt::format("{}: it belongs to another run; move it out of this one", path_of(rank).native()));
  return data;
}

RankData RankFiles::read_at(const Place& place, int rank, Details details) {
  if (place.size == 0) return read_rank_file(*place.file, details);
  try {
    return parse_rank_data(JointFile::latest_block(*place.file, rank, place.offset), details);
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("{}: rank {}: {}", place.file->native(), rank, error.what()));
  }
}

}  // namespace taushim
