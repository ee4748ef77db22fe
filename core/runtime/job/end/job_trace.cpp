#include "core/runtime/job/end/job_trace.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <stdexcept>

#include "core/format/tau/trace_export.hpp"
#include "core/runtime/helpers/helper_program.hpp"
#include "core/runtime/messages/rank_range.hpp"

namespace taushim {
namespace {

// Rank 0 gets the sum over all ranks, and so knows that each has sealed its data.
std::uint64_t journal_bytes_of_job(const RankData& rank, Transport& peers) noexcept {
  std::uint64_t bytes = 0;
  for (const ThreadData& thread : rank.threads) bytes += thread.journal.flushed + thread.journal.bytes.size();
  return running_sum(peers, bytes).total;
}

bool is_there(const Path& path) { return files::access(path, F_OK) == 0; }

// TRACEDIR may hold an earlier run's.
Path unused_trace_path(const Path& folder, TraceFormat format) {
  const bool is_otf2 = format == TraceFormat::otf2;
  for (int attempt = 1;; ++attempt) {
    const Path stem = folder / fmt::format("{}{}", is_otf2 ? "traces" : "trace",
                                           attempt == 1 ? "" : fmt::format("-{}", attempt));
    Path path = stem.native() + (is_otf2 ? ".otf2" : ".pftrace");
    if (!is_there(path) && !(is_otf2 && is_there(stem))) return path;
  }
}

// The command does the work, so that neither the OTF2 library nor the memory of a whole job's timeline is
// ever in the application's process.
void convert_run(const Destinations& destinations, TraceFormat format, std::string_view format_name,
                 std::uint64_t bytes, Notices& notices) {
  const Path output = unused_trace_path(destinations.traces, format);
  // Far more than a conversion takes, so that only one that is stuck meets it.
  const std::chrono::seconds patience(120 + bytes / 250'000);
  const std::vector<std::string> lines =
      run_helper({command_path(), "convert", "--to", std::string(format_name), "--quiet", "-o", output, "--",
                  destinations.run},
                 patience)
          .messages();
  if (!is_there(output)) throw std::runtime_error(lines.empty() ? "the converter died" : lines.back());
  for (const std::string_view line : lines) notices.add(line);
}

}  // namespace

void write_job_trace(const JobEnd& job, bool is_collective) noexcept {
  const Settings& settings = job.settings;
  const Destinations& destinations = job.destinations;
  Notices& notices = job.notices;
  // Every rank takes this step whatever its own format, so that none waits for another.
  const std::uint64_t bytes = is_collective ? journal_bytes_of_job(job.data, job.peers) : 0;
  const TraceFormat format = settings.trace_format;
  if (!settings.trace || destinations.traces.empty()) return;

  if (format == TraceFormat::tau) {
    notices.attempt("no TAU trace", [&] {
      for (const std::string& warning :
           tau::export_trace(job.data, job.symbols, settings, destinations.run, destinations.traces))
        notices.add(warning);
    });
    return;
  }
  const bool has_whole_job = is_collective && job.has_whole_job();
  if (has_whole_job && !job.is_root()) return;
  const bool is_otf2 = format == TraceFormat::otf2;
  notices.attempt(is_otf2 ? "no OTF2 trace yet; `taushim convert --to otf2` makes it from the run"
                          : "no Perfetto trace yet; `taushim convert --to perfetto` makes it from the run",
                  [&] {
                    if (!has_whole_job) throw std::runtime_error("the ranks could not wait for each other");
                    convert_run(destinations, format, is_otf2 ? "otf2" : "perfetto", bytes, notices);
                  });
}

}  // namespace taushim
