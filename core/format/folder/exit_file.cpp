#include "core/format/folder/exit_file.hpp"

#include "core/format/folder/run_layout.hpp"
#include "core/format/record_walk.hpp"

namespace taushim {

namespace {

void add_entry(std::string_view bytes, std::uint64_t run_id, std::map<int, MetricValues>& by_rank) {
  std::string_view again = bytes;
  const auto entry = format::take<ExitEntry>(bytes);
  const auto add = [&](const Metric& metric, double value) {
    if (value >= 0 && value < 1e19)
      by_rank[entry.rank].insert_or_assign(std::string(metric.name), metric.with(value));
  };
  if (entry.run_id != run_id) return;
  if (entry.byte_order == FailureEntry::kMark)
    add(metrics::kExitStatus, static_cast<double>(format::take<FailureEntry>(again).status));
  if (entry.byte_order != format::kByteOrderMark) return;
  add(metrics::kFinalizeSeconds, entry.late_finalize_seconds);
  add(metrics::kAfterFinalize.seconds, entry.seconds);
  add(metrics::kAfterFinalize.cpu_seconds, entry.cpu_seconds);
  add(metrics::kAfterFinalize.io_bytes, entry.io_bytes);
}

}  // namespace

std::map<int, MetricValues> read_exits(const Path& run, std::uint64_t run_id) {
  std::map<int, MetricValues> entries;
  for (const std::string& name : names_in(layout::data_folder(run))) {
    if (!name.starts_with(layout::kExitsPrefix)) continue;
    const std::string bytes = try_read_file(layout::data_folder(run) / name).value_or("");
    for (std::string_view rest = bytes; rest.size() >= sizeof(ExitEntry);
         rest.remove_prefix(sizeof(ExitEntry)))
      add_entry(rest, run_id, entries);
  }
  return entries;
}

}  // namespace taushim
