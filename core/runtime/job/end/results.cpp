#include "core/runtime/job/end/results.hpp"

#include "core/base/output.hpp"
#include "core/base/text.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/format/rank_file.hpp"
#include "core/runtime/helpers/helper_program.hpp"
#include "core/runtime/job/end/job_symbols.hpp"
#include "core/runtime/job/end/job_trace.hpp"
#include "core/runtime/job/end/tau_profiles.hpp"
#include "core/runtime/messages/exchange.hpp"
#include "core/runtime/observe/surroundings/transport.hpp"
#include "core/summary/job_requests.hpp"

namespace taushim {
namespace {

// The settings that involve communication. Rank 0's values apply to the whole job.
struct JobPlan {
  bool merge_metadata = false;
  bool merged_profile = false;
  bool trace = false;
};

RankData data_in(std::string_view live_block, const MetadataChanges& changes) {
  RankData data = parse_rank_data(live_block);
  for (const auto& [key, value] : changes.pairs) data.metadata[key] = value;
  data.metadata.merge(mpi_transport(data));
  data.metadata.emplace("Ending Timestamp",
                        std::to_string(data.time.epoch_microseconds(data.threads.at(0).end)));
  return data;
}

void publish_summary(const JobEnd& job, std::optional<JobSummary> summary, bool is_news) {
  // Far longer than a summary takes, so that only a stuck helper times out.
  constexpr std::chrono::seconds kPatience(30);
  if (!summary) throw std::runtime_error("a rank could not send its part");
  const Destinations& folders = job.destinations;
  const std::string answer = ask_helper(
      SummaryRequest{std::move(*summary), folders.run, folders.profiles, folders.traces}, kPatience);
  const std::vector<std::string_view> parts = split(answer, '\0');
  if (job.settings.summary && is_news) write_to_stderr(parts.at(0));
  if (folders.run.empty()) return;
  write_file(layout::summary_file(folders.run), parts.at(0));
  if (parts.size() > 1) write_file(layout::record_file(folders.run), parts[1]);
}

}  // namespace

void write_results(JobEnd job, std::string_view live_block, const MetadataChanges& changes, Writing writing,
                   const NodeFiles& node) noexcept {
  const Settings& settings = job.settings;
  // A block that cannot be read must not be sealed either, or the rank's live file would be removed.
  if (!job.notices.attempt("a rank's results are lost", [&] { job.data = data_in(live_block, changes); }))
    live_block = {};
  if (writing == Writing::first && job.is_root() && job.has_whole_job())
    job.notices.attempt("earlier files stay",
                        [&] { job.destinations.set_earlier_files_aside(settings, job.notices); });
  const ProfileFormat profiles = settings.profile_format_for(job.data.world_size);
  const JobPlan own_plan{settings.merge_metadata, profiles == ProfileFormat::merged, settings.trace};
  const auto plan = number_in<JobPlan>(broadcast_bytes(job.peers, std::string(format::bytes_of(own_plan))));

  resolve_job_symbols(job);
  auto summary = reduce(job.peers, unless_it_throws([&] { return JobSummary::of(job.data, job.symbols); }),
                        [](JobSummary& into, const JobSummary& from) { into.merge(from); });
  std::optional<MetadataMerge> merge;
  if (plan.merge_metadata && job.has_whole_job() && !changes.early_merge)
    merge = MetadataMerge::run(job.peers, job.data.metadata);
  FinalFiles final_files(job, live_block, node);
  final_files.write(merge ? merge : changes.early_merge);

  const bool keeps_joint_files = writing == Writing::after_merge && !job.has_whole_job();
  if (plan.merged_profile && job.has_whole_job()) {
    write_merged_profile(job, final_files.range_length());
  } else if (profiles == ProfileFormat::profile || (own_plan.merged_profile && !keeps_joint_files)) {
    // Ranks that cannot merge write a file each, which ParaProf opens just as well.
    write_text_profiles(job);
  }
  if ((plan.trace || settings.trace) && (!keeps_joint_files || settings.trace_format == TraceFormat::tau))
    write_job_trace(job, plan.trace);

  if (!job.has_whole_job()) return;
  job.notices.say_once_per_job(job.peers);
  // A job of one rank gets here each time that MPI ends, but prints its summary only the first time.
  const bool is_news = writing == Writing::first || job.peers.size() > 1;
  if (job.is_root())
    job.notices.attempt("no summary", [&] { publish_summary(job, std::move(summary), is_news); });
}

}  // namespace taushim
