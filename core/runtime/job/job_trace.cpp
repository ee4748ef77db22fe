#include "core/runtime/job/job_trace.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <stdexcept>

#include "core/format/tau/trace_export.hpp"
#include "core/runtime/helpers/helper_program.hpp"
#include "core/runtime/messages/exchange.hpp"

namespace taushim {
namespace {

// On rank 0 it is the whole job's, and tells that every rank has sealed its file.
std::uint64_t journal_bytes_of_job(const RankData& rank, Transport& peers) noexcept {
  std::uint64_t bytes = 0;
  for (const ThreadData& thread : rank.threads) bytes += thread.journal.flushed + thread.journal.bytes.size();
  tree::for_each_child(peers, [&](int child) {
    const std::string digits = peers.receive(child);
    std::uint64_t part = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), part);
    bytes += part;
  });
  const fmt::format_int digits(bytes);
  if (peers.rank() != 0) peers.send(tree::parent_of(peers.rank()), {digits.data(), digits.size()});
  return bytes;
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

void write_job_trace(const RankData& rank, const SymbolTable& symbols, const Settings& settings,
                     const Destinations& destinations, Transport& peers, Notices& notices,
                     bool is_collective) noexcept {
  // Every rank takes this step whatever its own format, so that none waits for another.
  const std::uint64_t bytes = is_collective ? journal_bytes_of_job(rank, peers) : 0;
  const TraceFormat format = settings.trace_format;
  if (!settings.trace || destinations.traces.empty()) return;

  if (format == TraceFormat::tau) {
    notices.attempt("no TAU trace", [&] {
      for (const std::string& warning :
           tau::export_trace(rank, symbols, settings, destinations.run, destinations.traces))
        notices.add(warning);
    });
    return;
  }
  const bool has_whole_job = is_collective && peers.size() == rank.world_size;
  if (has_whole_job && peers.rank() != 0) return;
  const bool is_otf2 = format == TraceFormat::otf2;
  notices.attempt(is_otf2 ? "no OTF2 trace yet; `taushim convert --to otf2` makes it from the run"
                          : "no Perfetto trace yet; `taushim convert --to perfetto` makes it from the run",
                  [&] {
                    if (!has_whole_job) throw std::runtime_error("the ranks could not wait for each other");
                    convert_run(destinations, format, is_otf2 ? "otf2" : "perfetto", bytes, notices);
                  });
}

}  // namespace taushim
