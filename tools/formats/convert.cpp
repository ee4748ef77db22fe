#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/format/tau/earlier_files.hpp"
#include "core/format/tau/profile.hpp"
#include "core/format/tau/trace_export.hpp"
#include "tools/analysis/trace/run_trace.hpp"
#include "tools/formats/conversions.hpp"
#include "tools/formats/otf2/export.hpp"
#include "tools/formats/perfetto_export.hpp"

namespace taushim::trace {
namespace {

class Converter {
 public:
  Converter(Input& input, const Cut& cut, const Conversion& conversion)
      : run_(input.run()),
        cut_(cut),
        conversion_(conversion),
        trace_(conversion.format == TraceFormat::tau ? input.load(cut) : input.load_events(cut)),
        excerpt_(trace_, cut.window, "converting"),
        output_(conversion.output.empty() ? (run_ != nullptr ? run_->folder() : ".") : conversion.output) {}

  void run() {
    if (conversion_.format == TraceFormat::tau) to_tau();
    if (conversion_.format == TraceFormat::otf2) to_otf2();
    if (conversion_.format == TraceFormat::perfetto) to_perfetto();
    const Timeline::Totals& totals = excerpt_.totals();
    say_findings(trace_, totals);
    if (totals.moved_receives != 0) {
      tell(fmt::format("moved {} later, by up to {}, so that none precedes its send",
                       counted(totals.moved_receives, "receive"),
                       readable_seconds(static_cast<double>(totals.largest_move) / 1e9)));
    }
  }

 private:
  void tell(const std::string& line) const {
    if (!conversion_.is_quiet) say(line);
  }

  void to_otf2() {
    const bool names_anchor = output_.extension() == ".otf2" && !is_directory(output_);
    const Path anchor = names_anchor ? output_ : output_ / "traces.otf2";
    write_otf2(excerpt_, anchor);
    tell("wrote " + anchor.native());
  }

  void to_perfetto() {
    if (output_ == "-") {
      StandardOutput out;
      write_perfetto(excerpt_, out);
      return out.finish();
    }
    if (!output_.has_filename()) make_folders(output_);
    const Path path = is_directory(output_) ? output_ / "trace.pftrace" : output_;
    FileOutput out(path);
    write_perfetto(excerpt_, out);
    out.finish();
    tell("wrote " + path.native());
  }

  // TAU's tools take all the files of a folder for one run's.
  void set_aside(TauFiles kind, std::string_view noun) const {
    const Path aside = set_earlier_files_aside(output_, kind);
    if (!aside.empty()) say(fmt::format("moved the {} that were there to {}", noun, aside.native()));
  }

  void to_tau() {
    make_folders(output_);
    const bool is_own_folder = run_ != nullptr && equivalent(output_, run_->folder());
    if (!trace_.locations.empty()) {
      if (!is_own_folder || !cut_.is_whole()) set_aside(TauFiles::traces, "traces");
      write_traces();
    }
    if (run_ != nullptr && !is_own_folder) set_aside(TauFiles::profiles, "profiles");
    const std::size_t profiles = run_ != nullptr ? write_profiles() : 0;
    tell(fmt::format("wrote {} and {} in {}{}", counted(trace_.locations.size(), "trace"),
                     counted(profiles, "profile"), output_.native(),
                     trace_.locations.empty() ? "; the run was not traced" : ""));
  }

  // Without a time window, the files are byte for byte those that the job would have written itself.
  [[nodiscard]] bool writes_as_job() const { return run_ != nullptr && cut_.window.is_whole(); }

  // The job stores the shared metadata only in rank 0's files. If rank 0 is cut out, each rank needs it all.
  [[nodiscard]] Metadata metadata_for(int rank) const {
    return writes_as_job() && cut_.ranks.contains(0) ? run_->stored_metadata(rank) : trace_.metadata_of(rank);
  }

  void write_traces() {
    tau::RankOutput output{.folder = output_, .layout = conversion_.layout};
    std::optional<EventStore> store;
    if (!writes_as_job()) {
      store = excerpt_.by_location();
      output.events_of = [&](const Location& location) {
        return tau::ThreadEvents{store->open(static_cast<std::size_t>(&location - trace_.locations.data())),
                                 excerpt_.clamp(location.start), excerpt_.clamp(location.end)};
      };
    }
    tau::Warnings warnings;
    Progress progress("writing", trace_.locations.size());
    for (std::span<const Location> rest = trace_.locations; !rest.empty();) {
      const int rank = rest.front().rank;
      const auto past =
          std::find_if(rest.begin(), rest.end(), [&](const Location& each) { return each.rank != rank; });
      output.metadata = metadata_for(rank);
      tau::write_rank_trace(trace_, {rest.begin(), past}, output, warnings);
      rest = {past, rest.end()};
      progress.pass(trace_.locations.size() - rest.size());
    }
    say_some({warnings.begin(), warnings.end()});
  }

  // Profiles that the job wrote in the run's own folder are kept.
  std::size_t write_profiles() {
    if (exists(output_ / "tauprofile.xml")) return 0;
    std::size_t written = 0;
    for (const int number : run_->ranks()) {
      if (!cut_.ranks.contains(number)) continue;
      const RankData rank = run_->read_rank(number);
      const tau::RowOptions options = tau::row_options(settings_of(rank));
      const Metadata metadata = metadata_for(number);
      for (std::uint32_t thread = 0; thread < rank.threads.size(); ++thread) {
        const Path path = output_ / fmt::format("profile.{}.0.{}", number, thread);
        if (rank.finalized && exists(path)) continue;
        FileOutput out(path);
        tau::write_text_profile(out, tau::profile_of(rank, thread, run_->symbols(), options), metadata);
        out.finish();
        ++written;
      }
    }
    return written;
  }

  Run* run_;
  const Cut& cut_;
  const Conversion& conversion_;
  Trace trace_;
  Excerpt excerpt_;
  Path output_;
};

}  // namespace

void convert(Input& input, const Cut& cut, const Conversion& conversion) {
  Converter(input, cut, conversion).run();
}

}  // namespace taushim::trace
