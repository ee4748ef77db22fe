#include "tools/formats/tau/tau_results.hpp"

#include <algorithm>
#include <climits>
#include <mutex>

#include "core/base/text.hpp"
#include "core/format/rank_file.hpp"
#include "tools/formats/tau/parsing.hpp"

namespace taushim {
namespace {

// TAU writes `profile` files at the end of a run, and `snapshot` files on the way.
constexpr std::array<std::string_view, 2> kThreadFileStems = {"profile", "snapshot"};

// The rank and thread of `profile.N.C.T`, or of the same with another stem.
std::optional<std::pair<int, std::uint32_t>> thread_named_by(std::string_view name, std::string_view stem) {
  const auto parts = split(name, '.');
  if (parts.size() != 4 || parts[0] != stem) return std::nullopt;
  const auto number = [&](std::size_t part) { return integer_in(parts[part]).value_or(-1); };
  if (std::min({number(1), number(2), number(3)}) < 0) return std::nullopt;
  return std::pair(number(1), static_cast<std::uint32_t>(number(3)));
}

// `Content` is what is kept of a rank until it is read: the paths of its files, or their parsed rows.
template <class Content>
class TauSource : public RankSource {
 public:
  explicit TauSource(std::map<int, Content> ranks) : ranks_(std::move(ranks)) {}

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
    const int world_size = std::min(ranks_.rbegin()->first, INT_MAX - 1) + 1;
    return naming_the_file(path_of(rank), [&] { return tau::rank_data_of(profile, rank, world_size); });
  }

 private:
  std::map<int, Content> ranks_;
};

// A file for each thread. One that cannot be read is skipped. If it is the main thread's, its whole rank is,
// since the length of a rank's run comes from that thread.
class TauThreadFiles final : public TauSource<std::map<std::uint32_t, Path>> {
 public:
  using TauSource::TauSource;
  [[nodiscard]] Path path_of(int rank) const override { return content_of(rank).begin()->second; }

  [[nodiscard]] std::vector<int> ranks() const override {
    std::vector<int> all = TauSource::ranks();
    std::erase_if(all, [&](int rank) { return errors_.contains({rank, content_of(rank).begin()->first}); });
    return all;
  }

  [[nodiscard]] std::optional<RankData> read(int rank, Details /*details*/) const override {
    tau::RankProfile profile;
    for (const auto& [thread, path] : content_of(rank)) {
      try {
        const auto parse =
            path.filename().native().starts_with("snapshot") ? tau::parse_snapshots : tau::parse_text_profile;
        InputStream in(path);
        profile.emplace(thread, naming_the_file(path, [&] { return parse(in); }));
      } catch (const std::runtime_error& error) {
        const std::lock_guard lock(mutex_);
        errors_[{rank, thread}] =
            fmt::format("{}; {}rank {} is left out", error.what(),
                        profile.empty() ? "" : fmt::format("thread {} of ", thread), rank);
        if (profile.empty()) return std::nullopt;
      }
    }
    RankData data = convert(profile, rank);
    if (profile.size() != content_of(rank).size()) data.notes.emplace(kLostThreadNote, NoteKind::hides_calls);
    return data;
  }

  [[nodiscard]] std::vector<std::string> damage() const override {
    constexpr std::size_t kMost = 10;
    std::vector<std::string> lines;
    for (auto error = errors_.begin(); error != errors_.end() && lines.size() < kMost; ++error)
      lines.push_back(error->second);
    if (errors_.size() > kMost)
      lines.push_back(counted(errors_.size() - kMost, "more file") + " cannot be read");
    return lines;
  }

 private:
  /// Only `read` runs on several threads at once, so only it takes the lock.
  mutable std::mutex mutex_;
  mutable std::map<std::pair<int, std::uint32_t>, std::string> errors_;
};

class TauMergedFile final : public TauSource<tau::RankProfile> {
 public:
  TauMergedFile(Path path, std::map<int, tau::RankProfile> ranks)
      : TauSource(std::move(ranks)), path_(std::move(path)) {}
  [[nodiscard]] Path path_of(int /*rank*/) const override { return path_; }
  [[nodiscard]] std::optional<RankData> read(int rank, Details /*details*/) const override {
    return convert(content_of(rank), rank);
  }

 private:
  Path path_;
};

std::unique_ptr<RankSource> open_thread_files(const Path& folder, std::string_view stem) {
  std::map<int, std::map<std::uint32_t, Path>> files;
  for (const std::string& name : names_in(folder)) {
    if (const auto thread = thread_named_by(name, stem)) files[thread->first][thread->second] = folder / name;
  }
  return files.empty() ? nullptr : std::make_unique<TauThreadFiles>(std::move(files));
}

}  // namespace

std::unique_ptr<RankSource> open_tau_file(const Path& file) {
  for (const std::string_view stem : kThreadFileStems) {
    if (thread_named_by(file.filename().native(), stem))
      return open_thread_files(file.has_parent_path() ? file.parent_path() : ".", stem);
  }
  InputStream in(file);
  return std::make_unique<TauMergedFile>(
      file, naming_the_file(file, [&] {
        if (tau::is_packed_profile(in)) return tau::parse_packed_profile(in);
        if (in.peek(1 << 16).find("<profile_xml") != std::string_view::npos)
          return tau::parse_merged_profile(in);
        throw FormatError("by its first 64 KiB, it is no profile.N.C.T, no .ppk and no merged TAU profile");
      }));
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
