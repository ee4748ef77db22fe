#include "core/format/folder/exit_file.hpp"

#include "core/format/folder/run_layout.hpp"
#include "core/format/record_walk.hpp"

namespace taushim {

void ExitEntry::add_to(MetricValues& values) const {
  const auto add = [&](const Metric& metric, double value) {
    if (value >= 0 && value < 1e19) values.insert_or_assign(std::string(metric.name), metric.with(value));
  };
  add(metrics::kFinalizeSeconds, late_finalize_seconds);
  add(metrics::kAfterFinalize.seconds, seconds);
  add(metrics::kAfterFinalize.cpu_seconds, cpu_seconds);
  add(metrics::kAfterFinalize.io_bytes, io_bytes);
}

std::map<int, ExitEntry> read_exits(const Path& run, std::uint64_t run_id) {
  std::map<int, ExitEntry> entries;
  for (const std::string& name : names_in(layout::data_folder(run))) {
    if (!name.starts_with(layout::kExitsPrefix)) continue;
    const std::string bytes = try_read_file(layout::data_folder(run) / name).value_or("");
    for (std::string_view rest = bytes; rest.size() >= sizeof(ExitEntry);) {
      const auto entry = format::take<ExitEntry>(rest);
      if (entry.run_id == run_id && entry.byte_order == format::kByteOrderMark) entries[entry.rank] = entry;
    }
  }
  return entries;
}

}  // namespace taushim
