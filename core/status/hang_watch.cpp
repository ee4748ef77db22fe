#include "core/status/hang_watch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "core/base/guest.hpp"
#include "core/data/rank_file.hpp"
#include "core/data/run_layout.hpp"
#include "core/status/status_text.hpp"

namespace taushim::status {
namespace {

// Beyond this, reading every rank's file is too much for a process that is not ours.
constexpr int kLargestJobDescribed = 16384;
constexpr double kShortestPauseSeconds = 0.05;

void say_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += fmt::format("taushim: {}\n", line);
  write_to_stderr(text);
}

// Whether this rank is the first to describe the job since its own wait began.
bool claim_description(const Path& run, double since) {
  for (int number = 1;; ++number) {
    const Path claim = layout::data_folder(run) / fmt::format("hang-{}", number);
    if (mknod(claim.c_str(), S_IFREG | 0666, 0) == 0) return true;
    struct stat made {};
    if (errno != EEXIST || stat(claim.c_str(), &made) != 0 || static_cast<double>(made.st_mtime + 1) >= since)
      return false;
  }
}

}  // namespace

HangWatch::Seconds HangWatch::look() {
  const std::uint64_t cpu_before = thread_cpu_nanoseconds();
  recorder_.stamp_clock();
  const RankData data = parse_rank_data(recorder_.block().copy());
  RankState rank =
      state_of(data, std::max(data.last_known, recorder_.now()), earlier_ ? &*earlier_ : nullptr);
  rank.presence = Presence::running;
  // Looking takes at most 1% of a core.
  const double least_pause =
      std::max(kShortestPauseSeconds, static_cast<double>(thread_cpu_nanoseconds() - cpu_before) / 1e7);

  const std::optional<double> spoken_of = std::exchange(stuck_since_, std::nullopt);
  double pause = patience_.count();
  for (const ThreadState& thread : rank.threads) {
    // One look cannot tell whether any of the polls succeeded.
    if (thread.activity == Activity::computing || (thread.activity == Activity::polling && !earlier_)) {
      if (thread.may_be_polling) pause = std::min(pause, patience_.count() / 4);
    } else if (thread.seconds < patience_.count()) {
      pause = std::min(pause, patience_.count() - thread.seconds);
    } else if (said_.emplace(thread.function, thread.address).second) {
      say_stuck(rank, thread);
      stuck_since_ = thread.since;
    } else if (spoken_of && thread.since < *spoken_of + patience_.count() / 2) {
      describe_job(data.rank, data.world_size, *spoken_of);
    }
  }
  // By then every rank's file shows enough of the wait for a verdict.
  if (stuck_since_) pause = kSettledSeconds + 2 * data.process.beat_ms / 1e3;
  earlier_ = std::move(rank);
  return Seconds(std::max(pause, least_pause));
}

void HangWatch::say_stuck(RankState rank, const ThreadState& thread) {
  rank.threads = {thread};
  name_places(rank, symbols_, find_names_);
  say_lines(state_lines({rank}, {}, false));
}

void HangWatch::describe_job(int rank, int world_size, double stuck_since) const {
  if (world_size == 1 || !claim_description(run_, stuck_since)) return;
  if (world_size > kLargestJobDescribed)
    return say(fmt::format("to see who is waited for, run `taushim status {}`", run_.native()));
  const JobState job = look_at(run_, world_size, find_names_);
  const Diagnosis diagnosis = diagnose(job);
  std::vector<std::string> lines = {fmt::format("the job as rank {} finds it:", rank)};
  for (const auto& part :
       {state_lines(job.ranks, diagnosis.collectives, true), finding_lines(job, diagnosis)}) {
    for (const std::string& line : part) lines.push_back("  " + line);
  }
  say_lines(lines);
}

}  // namespace taushim::status
