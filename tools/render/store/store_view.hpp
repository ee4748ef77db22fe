// What `taushim runs` shows. Each writer takes the format: text, csv or json.
#pragma once

#include "core/base/output.hpp"
#include "tools/analysis/store/history.hpp"
#include "tools/analysis/store/run_groups.hpp"
#include "tools/analysis/store/slow_hosts.hpp"
#include "tools/render/json.hpp"

namespace taushim {

/// The runs that the user has chosen.
struct StoreView {
  const StoreReader& reader;
  std::vector<RunRow> rows;
  std::vector<SlowHostRuns> slow_hosts;
  std::size_t paced_hosts = 0;
  /// The most rows in a list of the text format, but for the list of runs.
  std::size_t top = 0;
};

/// Rows are large, so their addresses are sorted instead.
std::vector<const RunRow*> addresses_of(std::span<const RunRow> rows);

void write_run_list(Output& out, const StoreView& view, std::span<const RunRow* const> order,
                    std::string_view format);
void write_run_groups(Output& out, const StoreView& view, std::span<const RunGroup> groups,
                      const std::string& field, std::string_view format);
void write_slow_hosts(Output& out, const StoreView& view, std::string_view format);
void write_history(Output& out, const StoreView& view, std::string_view format);
/// `choice` says which runs these are.
void write_store_page(Output& out, const StoreView& view, const std::string& choice);

// The page has the same rows as the JSON.
Json json_of_row(const RunRow& row);
Json json_of_group(const RunGroup& group, const std::string& field, const StoreReader& reader);
Json json_of_host(const SlowHostRuns& host);
Json json_of_change(const SpeedChange& change, const RunSeries& series, const StoreReader& reader);

/// Why no slow host, or no change, is listed.
std::string no_slow_host_text(const StoreView& view);
std::string no_change_text(std::span<const RunSeries> all);

}  // namespace taushim
