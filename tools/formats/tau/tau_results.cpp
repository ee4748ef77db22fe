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

// The final profiles come before the snapshots that were taken on the way.
constexpr std::array<std::string_view, 2> kThreadFileStems = {"profile", "snapshot"};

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

// The rank and thread of `profile.N.C.T`, or of the same with another stem.
std::optional<std::pair<int, std::uint32_t>> thread_named_by(std::string_view name, std::string_view stem) {
  const auto parts = split(name, '.');
  if (parts.size() != 4 || parts[0] != stem) return std::nullopt;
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
      profile[file.first] = naming_the_file(file.second, [&] {
        const bool is_snapshot = file.second.filename().native().starts_with("snapshot");
        return (is_snapshot ? tau::parse_snapshots : tau::parse_text_profile)(read_file(file.second));
      });
    }
    return convert(profile, rank);
  }
};

class TauMergedFile final : public TauSource<tau::RankProfile> {
 public:
  TauMergedFile(const Path& path, std::string text)
      : TauSource(path, naming_the_file(path,
                                        [&] {
                                          return tau::is_packed_profile(text)
                                                     ? tau::parse_packed_profile(text)
                                                     : tau::parse_merged_profile(std::move(text));
                                        })),
        path_(path) {}
  [[nodiscard]] Path path_of(int /*rank*/) const override { return path_; }
  [[nodiscard]] RankData read(int rank) const override { return convert(content_of(rank), rank); }

 private:
  Path path_;
};

std::unique_ptr<RankSource> open_thread_files(const Path& folder, std::string_view stem) {
  std::map<int, std::map<std::uint32_t, Path>> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (const auto thread = thread_named_by(entry.path().filename().native(), stem))
      files[thread->first][thread->second] = entry.path();
  }
  return files.empty() ? nullptr : std::make_unique<TauTextFiles>(folder, std::move(files));
}

}  // namespace

std::unique_ptr<RankSource> open_tau_file(const Path& file) {
  for (const std::string_view stem : kThreadFileStems) {
    if (thread_named_by(file.filename().native(), stem))
      return open_thread_files(file.has_parent_path() ? file.parent_path() : ".", stem);
  }
  std::string text = read_maybe_gzipped(file);
  if (!tau::is_packed_profile(text) && text.find("<profile_xml") == std::string::npos) {
    throw FormatError(fmt::format(
        "{} is no run's folder, no profile.N.C.T, no .ppk and no merged TAU profile", file.native()));
  }
  return std::make_unique<TauMergedFile>(file, std::move(text));
}

std::unique_ptr<RankSource> open_tau_folder(const Path& folder) {
  if (auto profiles = open_thread_files(folder, "profile")) return profiles;
  std::set<Path> merged;
  std::set<Path> packed;
  std::vector<std::string> metrics;
  for (const std::string& name : names_in(folder)) {
    if (name.ends_with("tauprofile.xml") || name.ends_with("tauprofile.xml.gz")) merged.insert(folder / name);
    if (name.ends_with(".ppk")) packed.insert(folder / name);
    if (name.starts_with("MULTI__")) metrics.push_back(name);
  }
  const auto open_only = [&](const std::set<Path>& files, std::string_view kind) {
    if (files.size() == 1) return open_tau_file(*files.begin());
    throw std::runtime_error(fmt::format("{} holds {} {} TAU profiles; name one, such as {}", folder.native(),
                                         files.size(), kind, files.begin()->native()));
  };
  if (!merged.empty()) return open_only(merged, "merged");
  if (!metrics.empty())
    return open_thread_files(
        folder / metrics[naming_the_file(folder, [&] { return tau::time_metric_among(metrics); })],
        "profile");
  if (auto snapshots = open_thread_files(folder, "snapshot")) return snapshots;
  return packed.empty() ? nullptr : open_only(packed, "packed");
}

}  // namespace taushim
