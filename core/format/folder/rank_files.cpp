#include "core/format/folder/rank_files.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include "core/base/text.hpp"
#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"

namespace taushim {
namespace {

// An older layout has this one final file for all ranks but rank 0. Its blocks may have other run ids.
constexpr std::string_view kFileOfOtherRanks = "ranks.dat";
constexpr int kLongestRange = 1 << 22;

struct Range {
  int first = 0;
  int last = -1;
};

// The ranks that a file holds according to its name. Empty for a node's file; nothing if it is no data file.
std::optional<Range> ranks_in_name(std::string_view name) {
  if (!name.ends_with(layout::kDataSuffix)) return std::nullopt;
  if (name.starts_with(layout::kNodePrefix)) return Range{};
  if (name == kFileOfOtherRanks) return Range{1, 1};
  name.remove_suffix(layout::kDataSuffix.size());
  const std::vector<std::string_view> parts = split(name, '-');
  if (parts.size() != (parts[0] == "ranks" ? 3 : parts[0] == "rank" ? 2 : 0)) return std::nullopt;
  const auto first = integer_in(parts[1]), last = integer_in(parts.back());
  return first && last && *last - *first < kLongestRange ? std::optional(Range{*first, *last}) : std::nullopt;
}

// A mapped block changes while we read it, so a traced one is read twice. A journal's tail from the first
// read is valid if no flush followed, and the second read has all the sites that the tail names.
RankData parse_live_block(const std::function<std::string()>& read_block, Details details) {
  RankData first = parse_rank_data(read_block(), details);
  const auto has_tail = [](const ThreadData& thread) { return !thread.journal.bytes.empty(); };
  if (first.sealed || std::none_of(first.threads.begin(), first.threads.end(), has_tail)) return first;
  RankData later = parse_rank_data(read_block(), details);
  first.threads.resize(later.threads.size());
  for (std::size_t id = 0; id < later.threads.size(); ++id) {
    JournalTail& tail = first.threads[id].journal;
    if (tail.flushed != later.threads[id].journal.flushed) tail.bytes.clear();
    later.threads[id].journal = std::move(tail);
  }
  return later;
}

}  // namespace

RankFiles::RankFiles(const Path& run) : run_(run), places_(find_places()) {
  if (const LaunchFile launch = LaunchFile::of(run); !launch.launch_id.empty()) run_id_ = launch.run_id;
  if (run_id_) exits_ = read_exits(run, *run_id_);
}

RankFiles::Places RankFiles::find_places() const {
  Places places;
  const Path folder = layout::data_folder(run_);
  std::set<std::string> seen = names_in(folder);
  std::vector<std::string> names(seen.begin(), seen.end());
  for (std::size_t next = 0; next < names.size(); ++next) {
    const std::string name = names[next];
    std::optional<Range> range = ranks_in_name(name);
    if (!range) continue;
    const auto file = std::make_shared<const Path>(folder / name);
    const auto add = [&](int rank, const DataFile::Block& block) {
      Place& place = places[rank];
      if (!place.file ||
          (block.header.used != 0 && (place.block.header.used == 0 || block.supersedes(place.block))))
        place = {file, block};
    };
    const bool is_live = name.starts_with(layout::kNodePrefix);
    DataFile::Block end;
    try {
      for (const DataFile::Block& block : DataFile(*file).blocks()) {
        if (name == kFileOfOtherRanks) range->last = std::min(block.header.world_size - 1, kLongestRange);
        if (!is_live && range->first > range->last) break;
        add(is_live ? block.header.rank : range->first++, block);
        end.offset = block.offset + block.header.used;
      }
    } catch (const std::runtime_error&) {
      if (is_live && !is_absent(*file)) throw;
      // The job has replaced this live file with other files since we listed the folder.
      for (const std::string& other : is_live ? names_in(folder) : std::set<std::string>()) {
        if (seen.insert(other).second) names.push_back(other);
      }
    }
    // These ranks should be in the file but are missing. Reading them later reports the damage.
    for (std::int64_t rank = range->first; rank <= range->last; ++rank) add(static_cast<int>(rank), end);
  }
  return places;
}

std::vector<int> RankFiles::ranks() const {
  std::vector<int> all;
  all.reserve(places_.size());
  for (const auto& [rank, place] : places_) all.push_back(rank);
  return all;
}

RankData RankFiles::read(int rank, Details details) const {
  try {
    return read_at(places_.at(rank), rank, details);
  } catch (const std::system_error&) {
    if (!is_absent(path_of(rank))) throw;
    std::unique_lock lock(later_places_mutex_);
    if (!later_places_.contains(rank) || is_absent(*later_places_.at(rank).file))
      later_places_ = find_places();
    if (!later_places_.contains(rank)) throw;
    const Place place = later_places_.at(rank);
    lock.unlock();
    return read_at(place, rank, details);
  }
}

double RankFiles::length_of(int rank) const {
  const format::Header& header = places_.at(rank).block.header;
  const auto since_init = [](const Timebase& time, Ticks init_end, Ticks end) {
    return init_end == 0 ? 0 : time.seconds(end - std::min(end, init_end));
  };
  if (header.finalize_begin != 0)
    return since_init({header.first_clock, header.last_clock, 0}, header.init_end, header.finalize_begin);
  const RankData data = read(rank, {0});
  return since_init(data.time, data.init_end,
                    data.finalize_begin != 0 ? data.finalize_begin : data.last_known);
}

RankData RankFiles::read_at(const Place& place, int rank, Details details) const {
  DataFile file(*place.file);
  try {
    RankData data = parse_live_block([&] { return file.read_latest(rank, place.block); }, details);
    if (data.run_id != run_id_.value_or(data.run_id) && place.file->filename() != kFileOfOtherRanks)
      throw FormatError("it belongs to another run; move it out of this one");
    if (const auto exit = exits_.find(rank); exit != exits_.end()) {
      for (const auto& [name, value] : exit->second) data.recorded_metrics[name] = value;
    }
    return data;
  } catch (const FormatError& error) {
    const bool has_one_rank = place.file->filename().native().starts_with("rank-");
    throw FormatError(fmt::format("{}: {}{}", place.file->native(),
                                  has_one_rank ? "" : fmt::format("rank {}: ", rank), error.what()));
  }
}

}  // namespace taushim
