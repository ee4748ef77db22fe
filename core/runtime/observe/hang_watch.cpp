#include "core/runtime/observe/hang_watch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "core/base/guest.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/format/rank_file.hpp"
#include "core/runtime/helpers/helper_program.hpp"
#include "core/summary/job_requests.hpp"

namespace taushim::status {
namespace {

// For a larger job, reading every rank's file is too much work to do from inside a rank.
constexpr int kLargestJobDescribed = 16384;
constexpr double kShortestPauseSeconds = 0.05;

// Whether this rank is the first to describe the job since its own wait began.
bool is_first_to_describe(const Path& run, double since) {
  for (int number = 1;; ++number) {
    const Path mark = layout::data_folder(run) / fmt::format("hang-{}", number);
    if (mknod(mark.c_str(), S_IFREG | 0666, 0) == 0) return true;
    struct stat made {};
    if (errno != EEXIST || stat(mark.c_str(), &made) != 0 || static_cast<double>(made.st_mtime + 1) >= since)
      return false;
  }
}

}  // namespace

// Prints the helper's answer, with symbol names if they are found in time. False if there is no answer.
template <class Request>
bool HangWatch::say_answer_to(Request request, std::chrono::milliseconds patience) const {
  const auto say_answer = [&](std::chrono::microseconds for_names) {
    request.finds_names = for_names.count() != 0;
    const auto answer = unless_it_throws([&] {
      return ask_helper(request, patience + std::chrono::ceil<std::chrono::milliseconds>(for_names));
    });
    if (answer) write_to_stderr(*answer);
    return answer.has_value();
  };
  return (symbol_timeout_.count() != 0 && say_answer(symbol_timeout_)) || say_answer({});
}

HangWatch::Seconds HangWatch::look() {
  const std::uint64_t cpu_before = thread_cpu_nanoseconds();
  recorder_.clock().try_stamp();
  const std::string block = recorder_.block().copy();
  const RankData data = parse_rank_data(block);
  std::vector<ThreadActivity> threads =
      activities_of(data, std::max(data.last_known, recorder_.clock().now()),
                    earlier_.value_or(std::vector<ThreadActivity>()));
  const auto is_news = [&](const ThreadActivity& thread) {
    const SiteData site = thread.site != 0 ? data.sites.at(thread.site) : SiteData();
    return said_.emplace(site.timer, site.frames.empty() ? Frame() : site.frames.front()).second;
  };
  // The check may use at most 1% of a core.
  const double least_pause =
      std::max(kShortestPauseSeconds, static_cast<double>(thread_cpu_nanoseconds() - cpu_before) / 1e7);

  const std::optional<double> spoken_of = std::exchange(stuck_since_, std::nullopt);
  double pause = patience_.count();
  for (const ThreadActivity& thread : threads) {
    // A single check cannot tell whether any of the polls succeeded.
    if (thread.activity == Activity::computing || (thread.activity == Activity::polling && !earlier_)) {
      if (thread.may_be_polling) pause = std::min(pause, patience_.count() / 4);
    } else if (thread.seconds < patience_.count()) {
      pause = std::min(pause, patience_.count() - thread.seconds);
    } else if (is_news(thread)) {
      if (!say_answer_to(StuckThreadRequest{block, thread}, std::chrono::seconds(2)))
        say(fmt::format("rank {} has waited in MPI for {:.0f} s; see `taushim status {}`", data.rank,
                        thread.seconds, run_.native()));
      stuck_since_ = thread.since;
    } else if (spoken_of && thread.since < *spoken_of + patience_.count() / 2) {
      describe_job(data.rank, data.world_size, *spoken_of);
    }
  }
  // Pause until every rank's file shows enough of the wait to diagnose the hang.
  if (stuck_since_) pause = kSettledSeconds + 2 * data.process.beat_ms / 1e3;
  earlier_ = std::move(threads);
  return Seconds(std::max(pause, least_pause));
}

void HangWatch::describe_job(int rank, int world_size, double stuck_since) const {
  if (world_size == 1 || !is_first_to_describe(run_, stuck_since)) return;
  if (world_size > kLargestJobDescribed ||
      !say_answer_to(StuckJobRequest{run_, rank, world_size}, std::chrono::seconds(60)))
    say(fmt::format("to see who is waited for, run `taushim status {}`", run_.native()));
}

}  // namespace taushim::status
