#include "core/runtime/job/end/tau_profiles.hpp"

#include "core/format/tau/merged_profile.hpp"
#include "core/runtime/job/end/parallel_file.hpp"

namespace taushim {
namespace {

std::string seconds_since(std::uint64_t start_ns) {
  return fmt::format("{:.6f} seconds", static_cast<double>(monotonic_nanoseconds() - start_ns) / 1e9);
}

std::vector<tau::Profile> thread_profiles(const JobEnd& job) {
  std::vector<tau::Profile> profiles;
  for (std::uint32_t thread = 0; thread < job.data.threads.size(); ++thread) {
    profiles.push_back(tau::profile_of(job.data, thread, job.symbols, tau::row_options(job.settings)));
  }
  return profiles;
}

}  // namespace

void write_text_profiles(const JobEnd& job) noexcept {
  if (job.destinations.profiles.empty()) return;
  job.notices.attempt("no TAU profile", [&] {
    std::uint32_t thread = 0;
    for (const tau::Profile& profile : thread_profiles(job)) {
      FileOutput out(job.destinations.profiles / fmt::format("profile.{}.0.{}", job.data.rank, thread++));
      tau::write_text_profile(out, profile, job.data.metadata);
      out.finish();
    }
  });
}

void write_merged_profile(const JobEnd& job, int range_length) noexcept {
  const std::uint64_t start = monotonic_nanoseconds();
  std::vector<tau::Profile> profiles;
  auto own_rows = unless_it_throws([&] {
    profiles = thread_profiles(job);
    tau::JobRows rows;
    for (const tau::Profile& profile : profiles) rows.add(profile);
    return rows;
  });
  const auto rows = broadcast(job.peers, reduce(job.peers, std::move(own_rows),
                                                [](auto& into, const auto& from) { into.merge(from); }));
  const auto unification_time = unless_it_throws([&] { return seconds_since(start); });

  const std::string own_part =
      unless_it_throws([&] {
        const tau::MergedProfile merged(rows.value());
        MemoryOutput out;
        if (job.is_root()) merged.write_definitions(out);
        for (std::uint32_t thread = 0; thread < profiles.size(); ++thread) {
          merged.write_thread(out, job.data.rank, thread, profiles[thread], job.data.metadata,
                              job.data.time.epoch_microseconds(job.data.threads.at(0).end));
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
        return job.destinations.profiles.empty() ? Path() : job.destinations.profiles / "tauprofile.xml";
      }).value_or(Path());
  if (RankRange range(job.peers, range_length);
      !range.is_whole_job() && write_in_parallel(job.peers, range, path, own_part, std::ref(ending)))
    return;

  // The job has one node, or not all nodes can write to the folder. Rank 0 writes the whole file.
  if (!job.is_root()) return SequentialGather::contribute(job.peers, own_part);
  SequentialGather parts(job.peers);
  job.notices.attempt("no TAU profile", [&] {
    if (path.empty()) return;
    FileOutput out(path);
    out.write(own_part);
    while (const auto part = parts.next()) out.write(*part);
    out.write(ending());
    out.finish();
  });
}

}  // namespace taushim
