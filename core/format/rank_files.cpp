#include "core/format/rank_files.hpp"

#include <fcntl.h>

#include <charconv>
#include <optional>

#include "core/format/launch_file.hpp"
#include "core/format/rank_file.hpp"
#include "core/format/run_layout.hpp"

namespace taushim {
namespace {

std::optional<int> rank_named_by(std::string_view name) {
  if (!name.starts_with(layout::kRankPrefix) || !name.ends_with(layout::kRankSuffix)) return std::nullopt;
  name.remove_prefix(layout::kRankPrefix.size());
  name.remove_suffix(layout::kRankSuffix.size());
  int rank = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), rank);
  return error == std::errc() && end == name.end() ? std::optional(rank) : std::nullopt;
}

// A rank that uses MPI again after the joint file was written keeps a file of its own.
bool holds_later_data(const std::shared_ptr<const Path>& path, const format::Header& joint) {
  if (!path) return false;
  try {
    format::Header own{};
    return File(*path, O_RDONLY).read(reinterpret_cast<char*>(&own), sizeof own) == sizeof own &&
           own.first_clock.ticks == joint.first_clock.ticks && own.last_clock.ticks > joint.last_clock.ticks;
  } catch (const std::system_error&) {
    return false;  // The job has just removed it.
  }
}

}  // namespace

RankFiles::RankFiles(const Path& run) {
  if (const LaunchFile launch = LaunchFile::of(run); !launch.launch_id.empty()) run_id_ = launch.run_id;
  const Path folder = layout::data_folder(run);
  for (const std::string& name : names_in(folder)) {
    if (const auto rank = rank_named_by(name))
      places_[*rank].file = std::make_shared<const Path>(folder / name);
  }
  if (std::error_code ignored; exists(layout::joint_rank_file(run), ignored))
    index_joint_file(layout::joint_rank_file(run));
}

void RankFiles::index_joint_file(const Path& path) {
  const auto shared_path = std::make_shared<const Path>(path);
  File file(path, O_RDONLY);
  const std::uint64_t length = file_size(path);
  std::uint64_t offset = 0;
  for (int rank = 1, world_size = 2; rank < world_size; ++rank) {
    format::Header header{};
    file.seek(offset);
    if (file.read(reinterpret_cast<char*>(&header), sizeof header) != sizeof header ||
        header.magic != format::kMagic || header.rank != rank || header.used < sizeof header ||
        header.used > length - offset) {
      throw FormatError(
          fmt::format("{}: damaged: rank {} is not whole at byte {}", path.native(), rank, offset));
    }
    if (!holds_later_data(places_[rank].file, header)) places_[rank] = {shared_path, offset, header.used};
    world_size = header.world_size;
    offset += header.used;
  }
}

std::vector<int> RankFiles::ranks() const {
  std::vector<int> all;
  all.reserve(places_.size());
  for (const auto& [rank, place] : places_) all.push_back(rank);
  return all;
}

RankData RankFiles::read(int rank) const {
  RankData data = read_at(places_.at(rank), rank);
  // With TAUSHIM_ALL_RANKS, the parts of the joint file may come from ranks with folders of their own.
  if (data.run_id != run_id_.value_or(data.run_id) && places_.at(rank).size == 0)
    throw FormatError(
        fmt::format("{}: it belongs to another run; move it out of this one", path_of(rank).native()));
  return data;
}

RankData RankFiles::read_at(const Place& place, int rank) {
  if (place.size == 0) return read_rank_file(*place.file);
  File file(*place.file, O_RDONLY);
  file.seek(place.offset);
  std::string block(place.size, '\0');
  block.resize(file.read(block.data(), block.size()));
  try {
    return parse_rank_data(block);
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("{}: rank {}: {}", place.file->native(), rank, error.what()));
  }
}

}  // namespace taushim
