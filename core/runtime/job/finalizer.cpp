#include "core/runtime/job/finalizer.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/base/guest.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/format/rank_file.hpp"
#include "core/format/tau/merged_profile.hpp"
#include "core/runtime/helpers/helper_program.hpp"
#include "core/runtime/helpers/name_finder.hpp"
#include "core/runtime/job/job_trace.hpp"
#include "core/runtime/job/node_group.hpp"
#include "core/runtime/job/parallel_file.hpp"
#include "core/runtime/messages/exchange.hpp"
#include "core/runtime/messages/metadata_merge.hpp"
#include "core/summary/job_requests.hpp"

namespace taushim {
namespace {

std::string seconds_since(std::uint64_t start_ns) {
  return fmt::format("{:.6f} seconds", static_cast<double>(monotonic_nanoseconds() - start_ns) / 1e9);
}

struct WantedNames {
  std::set<Frame> sites;
  /// With those of callers and samples, as far as every rank can afford to hold their names. The tools find
  /// the rest.
  std::set<Frame> all;

  void merge(WantedNames& other) {
    constexpr std::size_t kMostFrames = 16384;
    all.insert(other.sites.begin(), other.sites.end());
    sites.merge(other.sites);
    if (all.size() < kMostFrames) all.merge(other.all);
  }
};
TAUSHIM_FIELDS(WantedNames, sites, all)

class Finalizer {
 public:
  Finalizer(std::string_view live_block, const MetadataChanges& changes, const Settings& settings,
            const Destinations& destinations, Transport& peers, Notices& notices, const NodeFiles& node)
      : live_block_(live_block),
        changes_(changes),
        settings_(settings),
        destinations_(destinations),
        peers_(peers),
        notices_(notices),
        node_(node) {}

  void run(Writing writing) noexcept {
    notices_.attempt("a rank's results are lost", [&] { read_own_data(); });
    if (writing == Writing::first && is_root() && has_whole_job())
      notices_.attempt("earlier files stay",
                       [&] { destinations_.set_earlier_files_aside(settings_, notices_); });
    const bool keeps_joint_files = writing == Writing::after_merge && !has_whole_job();
    const bool text_profiles = settings_.profile && settings_.profile_format == ProfileFormat::profile;
    const JobPlan own_plan{settings_.merge_metadata,
                           settings_.profile && settings_.profile_format == ProfileFormat::merged,
                           settings_.trace, !needs_file_per_rank(settings_)};
    const auto plan = number_in<JobPlan>(broadcast_bytes(peers_, std::string(format::bytes_of(own_plan))));

    resolve_symbols();
    auto summary = reduce(peers_, unless_it_throws([&] { return JobSummary::of(data_, symbols_); }),
                          [](JobSummary& into, const JobSummary& from) { into.merge(from); });
    merge_metadata_and_seal_root(plan.merge_metadata && has_whole_job());
    if (plan.joint_data_file && peers_.size() > 1) {
      choose_ranges();
      seal_jointly();
    } else if (!is_root()) {
      seal_file();
    }
    // Ranks that cannot merge write a file each, which ParaProf opens just as well.
    if (plan.merged_profile && has_whole_job()) {
      write_merged_profile();
    } else if (text_profiles || (own_plan.merged_profile && !keeps_joint_files)) {
      notices_.attempt("no TAU profile", [&] { write_text_profiles(); });
    }
    if ((plan.trace || settings_.trace) && (!keeps_joint_files || settings_.trace_format == TraceFormat::tau))
      write_job_trace(data_, symbols_, settings_, destinations_, peers_, notices_, plan.trace);

    if (!has_whole_job()) return;
    notices_.say_once_per_job(peers_);
    if (is_root())
      notices_.attempt("no summary", [&] {
        if (!summary) throw std::runtime_error("a rank could not send its part");
        // A job of one rank is whole each time that MPI ends.
        publish(std::move(*summary), writing == Writing::first || peers_.size() > 1);
      });
  }

 private:
  [[nodiscard]] bool is_root() const { return peers_.rank() == 0; }
  [[nodiscard]] bool has_whole_job() const { return peers_.size() > 1 || data_.world_size == 1; }

  void read_own_data() {
    data_ = parse_rank_data(live_block_);
    end_microseconds_ = data_.time.epoch_microseconds(data_.threads.at(0).end);
    for (const auto& [key, value] : changes_.pairs) data_.metadata[key] = value;
    data_.metadata.emplace("Ending Timestamp", std::to_string(end_microseconds_));
  }

  // Rank 0 has each file opened once for the whole job, and stores what is found.
  void resolve_symbols() noexcept {
    constexpr std::string_view kNoNames = "names of sites are left to `taushim report`";
    NameFinder finder(settings_.symbol_timeout);
    const auto wanted = reduce(peers_, unless_it_throws([&] {
                                 return WantedNames{data_.frames_of_sites(), data_.frames()};
                               }),
                               [](WantedNames& into, WantedNames from) { into.merge(from); });
    std::optional<SymbolTable> resolved;
    if (is_root() && settings_.symbol_timeout.count() != 0) {
      resolved = notices_.attempt(kNoNames, [&] {
        if (!wanted) throw std::runtime_error("a rank could not send its addresses");
        if (auto all = finder.find_in_half_the_time(wanted->all))
          return with_own_files_settled(std::move(*all), wanted->all);
        SymbolTable of_sites = finder.find(wanted->sites);
        notices_.add(
            "names of callers and samples are left to `taushim report`: finding them takes longer than "
            "TAUSHIM_SYMBOL_TIMEOUT");
        return with_own_files_settled(std::move(of_sites), wanted->sites);
      });
    }
    resolved = broadcast(peers_, std::move(resolved));
    if (!resolved) return;
    symbols_ = std::move(*resolved);
    notices_.attempt(kNoNames, [&] {
      // What is left lies in files that only this rank's node has.
      std::set<Frame> missing = data_.frames_of_sites();
      std::erase_if(missing, [&](const Frame& address) { return symbols_.contains(address); });
      data_.symbols = with_own_files_settled(finder.find(missing), missing);
      symbols_.insert(data_.symbols.begin(), data_.symbols.end());
      if (is_root()) data_.symbols = symbols_;
    });
  }

  // A file that this rank loaded and that gives no names here gives none anywhere. Empty entries say so.
  [[nodiscard]] SymbolTable with_own_files_settled(SymbolTable found, const std::set<Frame>& asked) const {
    std::set<std::pair<std::string, std::string>> loaded;
    for (const Frame& own : data_.frames()) loaded.emplace(own.module, own.build_id);
    for (const Frame& address : asked) {
      if (!found.contains(address) && loaded.contains({address.module, address.build_id}))
        found.try_emplace(address);
    }
    return found;
  }

  void merge_metadata_and_seal_root(bool wants_merge) noexcept {
    std::optional<MetadataMerge> merged_now;
    if (wants_merge && !changes_.early_merge) merged_now = MetadataMerge::run(peers_, data_.metadata);
    const std::optional<MetadataMerge>& merge = merged_now ? merged_now : changes_.early_merge;

    // The others drop only what rank 0 has safely stored, so no kill or full disk can lose a pair.
    std::optional<std::set<std::string>> stored;
    if (is_root()) {
      if (merge) notices_.attempt("metadata is not merged", [&] { mark_shared_pairs(*merge); });
      if (seal_file()) stored = unless_it_throws([&] { return data_.shared_keys; });
    }
    stored = broadcast(peers_, std::move(stored));
    if (is_root()) return;
    if (!stored) {
      unless_it_throws([&] { return data_.symbols = symbols_; });
    } else if (merge) {
      data_.inherits_metadata = std::erase_if(data_.metadata, [&](auto& pair) {
                                  return stored->contains(pair.first) && merge->covers(pair);
                                }) != 0;
    }
  }

  void mark_shared_pairs(const MetadataMerge& merge) {
    for (const auto& pair : data_.metadata) {
      if (merge.covers(pair)) data_.shared_keys.insert(pair.first);
    }
    data_.metadata.emplace("TAU MetaData Merge Time", fmt::format("{:.6f} seconds", merge.seconds));
  }

  // A range is as long as the fullest node has ranks, so there are no more writers than nodes, however the
  // ranks are placed.
  void choose_ranges() noexcept {
    constexpr int kUsualRanksOnNode = 128;
    const auto root_run =
        number_in<std::uint64_t>(broadcast_bytes(peers_, std::string(format::bytes_of(data_.run_id))));
    // With TAUSHIM_ALL_RANKS, this rank's folder may not be rank 0's. Rank 0 then writes for the whole job.
    shares_root_folder_ = !destinations_.run.empty() && data_.run_id == root_run;
    const int own = !shares_root_folder_       ? peers_.size()
                    : node_.ranks_on_node != 0 ? node_.ranks_on_node
                                               : kUsualRanksOnNode;
    range_length_ = std::max(1, static_cast<int>(largest_of(peers_, static_cast<std::uint64_t>(own))));
  }

  // A live file goes only once the final one is in place.
  void seal_jointly() noexcept {
    RankRange range(peers_, range_length_);
    const bool is_stored = range.size() > 1 && write_joint_file(range);
    if (!is_root()) {
      is_sealed_ = is_stored && shares_root_folder_ && remove_own_live_file();
      if (!is_sealed_) seal_file();
    }
    if (holds_for_all(peers_, is_sealed_) && node_.group_to_clear)
      unless_it_throws(
          [&] { return files::unlink(layout::node_file(destinations_.run, *node_.group_to_clear)); });
  }

  [[nodiscard]] bool remove_own_live_file() const noexcept {
    return !node_.has_own_file ||
           unless_it_throws([&] {
             return files::unlink(layout::rank_file(destinations_.run, data_.rank)) == 0;
           }).value_or(false);
  }

  // Rank 0 is not in it, since it has sealed a file of its own by now.
  bool write_joint_file(RankRange& range) noexcept {
    bool is_stored = false;
    if (range.rank() == 0) {
      SequentialGather parts(range);
      is_stored = !destinations_.run.empty() && notices_.attempt("each rank keeps a data file", [&] {
        FileOutput out(
            range.is_whole_job()
                ? layout::joint_rank_file(destinations_.run)
                : layout::joint_rank_file(destinations_.run, std::max(range.first(), 1), range.last()));
        if (!is_root()) out.write(seal(live_block_, data_));
        while (const auto part = parts.next()) {
          if (part->empty()) throw std::runtime_error("a rank could not send its part");
          out.write(*part);
        }
        out.finish();
      });
    } else {
      SequentialGather::contribute(
          range, unless_it_throws([&] { return seal(live_block_, data_); }).value_or(std::string()));
    }
    return !broadcast_bytes(range, is_stored ? "!" : "").empty();
  }

  bool seal_file() noexcept {
    return is_sealed_ =
               !destinations_.run.empty() && notices_.attempt("a rank's data file is not final", [&] {
                 write_file(layout::rank_file(destinations_.run, data_.rank), seal(live_block_, data_));
               });
  }

  [[nodiscard]] std::vector<tau::Profile> thread_profiles() const {
    std::vector<tau::Profile> profiles;
    for (std::uint32_t thread = 0; thread < data_.threads.size(); ++thread) {
      profiles.push_back(tau::profile_of(data_, thread, symbols_, tau::row_options(settings_)));
    }
    return profiles;
  }

  void write_text_profiles() const {
    if (destinations_.profiles.empty()) return;
    std::uint32_t thread = 0;
    for (const tau::Profile& profile : thread_profiles()) {
      FileOutput out(destinations_.profiles / fmt::format("profile.{}.0.{}", data_.rank, thread++));
      tau::write_text_profile(out, profile, data_.metadata);
      out.finish();
    }
  }

  void write_merged_profile() noexcept {
    const std::uint64_t start = monotonic_nanoseconds();
    std::vector<tau::Profile> profiles;
    auto own_rows = unless_it_throws([&] {
      profiles = thread_profiles();
      tau::JobRows rows;
      for (const tau::Profile& profile : profiles) rows.add(profile);
      return rows;
    });
    const auto rows = broadcast(
        peers_, reduce(peers_, std::move(own_rows), [](auto& into, const auto& from) { into.merge(from); }));
    const auto unification_time = unless_it_throws([&] { return seconds_since(start); });

    const std::string own_part =
        unless_it_throws([&] {
          const tau::MergedProfile merged(rows.value());
          MemoryOutput out;
          if (is_root()) merged.write_definitions(out);
          for (std::uint32_t thread = 0; thread < profiles.size(); ++thread) {
            merged.write_thread(out, data_.rank, thread, profiles[thread], data_.metadata, end_microseconds_);
          }
          return out.take();
        }).value_or(std::string());
    const auto ending = [&] {
      if (own_part.empty()) throw std::runtime_error("a rank could not send its part");
      MemoryOutput out;
      tau::MergedProfile::write_more_metadata(out, 0, 0,
                                              {{"TAU Unification Time", unification_time.value()},
                                               {"TAU Profile Merge Time", seconds_since(start)}});
      tau::MergedProfile(rows.value()).write_statistics(out);
      return out.take();
    };
    const Path path =
        unless_it_throws([&] {
          return destinations_.profiles.empty() ? Path() : destinations_.profiles / "tauprofile.xml";
        }).value_or(Path());
    if (RankRange range(peers_, range_length_);
        !range.is_whole_job() && write_in_parallel(peers_, range, path, own_part, std::ref(ending)))
      return;

    // One node, or a folder that not all nodes can write to.
    if (!is_root()) return SequentialGather::contribute(peers_, own_part);
    SequentialGather parts(peers_);
    notices_.attempt("no TAU profile", [&] {
      if (destinations_.profiles.empty()) return;
      FileOutput out(destinations_.profiles / "tauprofile.xml");
      out.write(own_part);
      while (const auto part = parts.next()) out.write(*part);
      out.write(ending());
      out.finish();
    });
  }

  void publish(JobSummary summary, bool is_news) const {
    // Far more than it takes, so that only a helper that is stuck meets it.
    constexpr std::chrono::seconds kPatience(30);
    const std::string text = ask_helper(
        SummaryRequest{std::move(summary), destinations_.run, destinations_.profiles, destinations_.traces},
        kPatience);
    if (settings_.summary && is_news) write_to_stderr(text);
    if (!destinations_.run.empty()) write_file(layout::summary_file(destinations_.run), text);
  }

  std::string_view live_block_;
  const MetadataChanges& changes_;
  const Settings& settings_;
  const Destinations& destinations_;
  Transport& peers_;
  Notices& notices_;
  const NodeFiles& node_;
  /// How many consecutive ranks have one writer.
  int range_length_ = peers_.size();
  bool shares_root_folder_ = true;
  bool is_sealed_ = false;
  RankData data_;
  SymbolTable symbols_;
  std::uint64_t end_microseconds_ = 0;
};

}  // namespace

void write_results(std::string_view live_block, const MetadataChanges& changes, const Settings& settings,
                   const Destinations& destinations, Transport& peers, Notices& notices, Writing writing,
                   const NodeFiles& node) noexcept {
  Finalizer(live_block, changes, settings, destinations, peers, notices, node).run(writing);
}

}  // namespace taushim
