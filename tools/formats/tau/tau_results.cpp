#include "tools/formats/tau/tau_results.hpp"

#include <zlib.h>

#include <algorithm>
#include <charconv>

#include "core/base/text.hpp"
#include "core/format/rank_file.hpp"
#include "tools/formats/tau/parsing.hpp"

namespace taushim {
namespace {

// The job's size is taken from the highest rank, so a stray number must not claim all memory.
constexpr int kMostTauRanks = 1 << 24;

template <class Parse>
auto naming_the_file(const Path& path, Parse parse) {
  try {
    return parse();
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("{}: {}", path.native(), error.what()));
  }
}

std::string read_maybe_gzipped(const Path& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw_file_error("read", path);
  std::string text;
  std::string block(1 << 16, '\0');
  for (int got = 0; (got = gzread(file.get(), block.data(), static_cast<unsigned>(block.size()))) > 0;) {
    text.append(block, 0, static_cast<std::size_t>(got));
  }
  int status = Z_OK;
  const char* const cause = gzerror(file.get(), &status);
  if (status != Z_OK) throw FormatError(fmt::format("cannot read {}", cause));
  return text;
}

// The rank and thread of `profile.N.C.T`.
std::optional<std::pair<int, std::uint32_t>> thread_named_by(std::string_view name) {
  const auto parts = split(name, '.');
  if (parts.size() != 4 || parts[0] != "profile") return std::nullopt;
  std::array<int, 3> numbers{};
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto [end, error] = std::from_chars(parts[i + 1].begin(), parts[i + 1].end(), numbers[i]);
    if (error != std::errc() || end != parts[i + 1].end() || numbers[i] < 0) return std::nullopt;
  }
  return std::pair(numbers[0], static_cast<std::uint32_t>(numbers[2]));
}

// `Content` is what a rank is kept as until it is read.
template <class Content>
class TauSource : public RankSource {
 public:
  TauSource(const Path& path, std::map<int, Content> ranks) : ranks_(std::move(ranks)) {
    if (const int last = ranks_.rbegin()->first; last >= kMostTauRanks) {
      throw FormatError(fmt::format("{}: no job has a rank {}", path.native(), last));
    }
  }

  [[nodiscard]] std::vector<int> ranks() const override {
    std::vector<int> all;
    all.reserve(ranks_.size());
    for (const auto& [rank, content] : ranks_) all.push_back(rank);
    return all;
  }

  [[nodiscard]] std::vector<std::string> caveats() const override {
    return {
        "these are TAU's profiles: the run includes any time before MPI_Init and after MPI_Finalize, bytes "
        "are known only for sends under TAU_COMM_MATRIX, and a throttled call stopped counting"};
  }

 protected:
  [[nodiscard]] const Content& content_of(int rank) const { return ranks_.at(rank); }
  [[nodiscard]] RankData convert(const tau::RankProfile& profile, int rank) const {
    return tau::rank_data_of(profile, rank, ranks_.rbegin()->first + 1);
  }

 private:
  std::map<int, Content> ranks_;
};

class TauTextFiles final : public TauSource<std::map<std::uint32_t, Path>> {
 public:
  using TauSource::TauSource;
  [[nodiscard]] Path path_of(int rank) const override { return content_of(rank).begin()->second; }
  [[nodiscard]] RankData read(int rank) const override {
    tau::RankProfile profile;
    for (const auto& file : content_of(rank)) {
      profile[file.first] =
          naming_the_file(file.second, [&] { return tau::parse_text_profile(read_file(file.second)); });
    }
    return convert(profile, rank);
  }
};

class TauMergedFile final : public TauSource<tau::RankProfile> {
 public:
  TauMergedFile(const Path& path, std::string text)
      : TauSource(path, naming_the_file(path, [&] { return tau::parse_merged_profile(std::move(text)); })),
        path_(path) {}
  [[nodiscard]] Path path_of(int /*rank*/) const override { return path_; }
  [[nodiscard]] RankData read(int rank) const override { return convert(content_of(rank), rank); }

 private:
  Path path_;
};

std::unique_ptr<RankSource> open_text_profiles(const Path& folder) {
  std::map<int, std::map<std::uint32_t, Path>> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (const auto thread = thread_named_by(entry.path().filename().native()))
      files[thread->first][thread->second] = entry.path();
  }
  return files.empty() ? nullptr : std::make_unique<TauTextFiles>(folder, std::move(files));
}

}  // namespace

std::unique_ptr<RankSource> open_tau_file(const Path& file) {
  if (thread_named_by(file.filename().native()))
    return open_text_profiles(file.has_parent_path() ? file.parent_path() : ".");
  std::string text = read_maybe_gzipped(file);
  if (text.find("<profile_xml") == std::string::npos) {
    throw FormatError(
        fmt::format("{} is no run's folder, no profile.N.C.T and no merged TAU profile", file.native()));
  }
  return std::make_unique<TauMergedFile>(file, std::move(text));
}

std::unique_ptr<RankSource> open_tau_folder(const Path& folder) {
  if (auto profiles = open_text_profiles(folder)) return profiles;
  std::set<Path> merged;
  std::set<Path> metrics;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.')) continue;
    if (name.ends_with("tauprofile.xml") || name.ends_with("tauprofile.xml.gz")) merged.insert(entry.path());
    if (name.starts_with("MULTI__") && tau::is_time_metric(name)) metrics.insert(entry.path());
  }
  if (merged.size() > 1) {
    throw std::runtime_error(fmt::format("{} holds {} merged TAU profiles; name one, such as {}",
                                         folder.native(), merged.size(), merged.begin()->native()));
  }
  if (!merged.empty()) return open_tau_file(*merged.begin());
  // CPU_TIME and its like sort before the wall clock's names.
  return metrics.empty() ? nullptr : open_text_profiles(*metrics.rbegin());
}

}  // namespace taushim
