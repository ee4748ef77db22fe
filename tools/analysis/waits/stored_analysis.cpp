#include "tools/analysis/waits/stored_analysis.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "core/format/codec.hpp"
#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/waits/hashing.hpp"
#include "tools/analysis/waits/roster.hpp"

namespace taushim {
namespace {

constexpr std::string_view kAnalysisMagic = "taushim analysis ";
// Raise it when the layout changes, and also when the same trace would give another result.
constexpr std::string_view kAnalysisVersion = "1\n";

std::uint64_t crc_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// Reports use the stored numbers as indices, so they must be in range.
bool is_consistent(const StoredAnalysis& stored, const trace::Trace& trace) {
  const auto is_site = [&](std::uint32_t site) { return site < stored.analysis.sites.size(); };
  const auto is_rank = [&](int rank) { return trace.processes.contains(rank); };
  const auto is_time = [](double seconds) { return std::isfinite(seconds) && seconds >= 0; };
  const auto is_wait = [&](const Wait& wait) {
    const Activity& cause = wait.cause;
    return wait.kind < WaitKind::imbalance && is_rank(wait.rank) && is_rank(wait.late_rank) &&
           wait.root_rank == kUnknownRank && is_site(wait.site) && is_time(wait.seconds) &&
           is_time(wait.cause_seconds) && (cause.after == kNoSite || is_site(cause.after)) &&
           (is_site(cause.before) || cause == Activity());
  };
  const auto is_step = [&](const CriticalStep& step) {
    return is_rank(step.rank) && is_site(step.site) && is_time(step.seconds);
  };
  return stored.extent.is_enough() && stored.extent.coverage <= 1 &&
         std::ranges::all_of(stored.analysis.waits, is_wait) &&
         std::ranges::all_of(stored.analysis.critical_path, is_step);
}

// Throws a `FormatError` that says why the analysis cannot be used.
StoredAnalysis decode_analysis(std::string_view bytes, const Path& run, const trace::Trace& trace) {
  if (!bytes.starts_with(kAnalysisMagic)) throw FormatError("it is damaged");
  bytes.remove_prefix(kAnalysisMagic.size());
  if (!bytes.starts_with(kAnalysisVersion)) throw FormatError("another version of taushim made it");
  bytes.remove_prefix(kAnalysisVersion.size());
  std::optional<StoredAnalysis> stored;
  try {
    if (const auto crc = take_value<std::uint64_t>(bytes); crc == crc_of(bytes))
      stored = take_value<StoredAnalysis>(bytes);
  } catch (const protozero::exception&) {
    stored.reset();
  }
  if (!stored || !bytes.empty()) throw FormatError("it is damaged");
  if (stored->stamp != stamp_of(trace, run).value_for(stored->analysis))
    throw FormatError("the trace has changed since, or is another run's");
  if (stored->analysis.sites != mpi_sites_of(trace))
    throw FormatError("the names of the sites have changed since");
  if (!is_consistent(*stored, trace)) throw FormatError("it is damaged");
  return std::move(*stored);
}

}  // namespace

TraceStamp stamp_of(const trace::Trace& share, const Path& run) {
  TraceStamp stamp;
  for (const trace::Location& location : share.locations) {
    const trace::Process& process = share.processes.at(location.rank);
    stamp.contents +=
        hash_of(location.rank, location.thread, location.start, location.end, location.truncated,
                location.journal_bytes, process.init_end, process.finalize_begin, process.has_gaps);
    struct stat file {};
    if (::stat(layout::journal_file(run, location.rank, location.thread).c_str(), &file) == 0)
      stamp.files +=
          hash_of(location.rank, location.thread, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  }
  return stamp;
}

std::string encode_analysis(const StoredAnalysis& stored) {
  const std::string body = encode_value(stored);
  return fmt::format("{}{}{}{}", kAnalysisMagic, kAnalysisVersion, encode_value(crc_of(body)), body);
}

std::optional<StoredAnalysis> load_analysis(const Path& run, const trace::Trace& trace,
                                            std::string& warning) {
  const Path path = layout::analysis_file(run);
  if (std::error_code ignored; !exists(path, ignored)) return std::nullopt;
  try {
    return decode_analysis(read_file(path), run, trace);
  } catch (const std::runtime_error& error) {
    warning = fmt::format("the journals were read in place of {}: {}; run taushim-analyze again",
                          path.native(), error.what());
    return std::nullopt;
  }
}

}  // namespace taushim
