#include "core/data/rank_files.hpp"

#include <charconv>
#include <optional>

#include "core/data/rank_file.hpp"
#include "core/data/run_layout.hpp"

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

}  // namespace

RankFiles::RankFiles(const Path& run) {
  const Path folder = layout::data_folder(run);
  std::error_code error;
  const std::filesystem::directory_iterator entries(folder, error);
  if (error) throw std::system_error(error, "cannot read the folder " + folder.native());
  for (const std::filesystem::directory_entry& entry : entries) {
    if (const auto rank = rank_named_by(entry.path().filename().native()))
      places_.emplace(*rank, entry.path());
  }
}

std::vector<int> RankFiles::ranks() const {
  std::vector<int> all;
  all.reserve(places_.size());
  for (const auto& [rank, place] : places_) all.push_back(rank);
  return all;
}

RankData RankFiles::read(int rank) const { return read_rank_file(path_of(rank)); }

}  // namespace taushim
