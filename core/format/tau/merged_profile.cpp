#include "core/format/tau/merged_profile.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace taushim::tau {
namespace {

constexpr std::size_t kTimerColumns = 4;
constexpr std::size_t kEventColumns = 5;

void merge_row(RowStatistics& into, const RowStatistics& from) {
  into.group = from.group;
  into.threads += from.threads;
  for (std::size_t i = 0; i < into.columns.size(); ++i) {
    ColumnStatistics& column = into.columns[i];
    column.sum += from.columns[i].sum;
    column.sum_of_squares += from.columns[i].sum_of_squares;
    column.least = std::min(column.least, from.columns[i].least);
    column.most = std::max(column.most, from.columns[i].most);
  }
}

RowStatistics single_row(std::string group, std::span<const double> values) {
  RowStatistics row{std::move(group), 1, {}};
  std::transform(values.begin(), values.end(), row.columns.begin(), [](double value) {
    return ColumnStatistics{value, value * value, value, value};
  });
  return row;
}

double mean(const ColumnStatistics& column, double threads) { return column.sum / threads; }

double deviation(const ColumnStatistics& column, double threads) {
  return std::sqrt(
      std::max(0.0, column.sum_of_squares / threads - mean(column, threads) * mean(column, threads)));
}

struct Statistic {
  std::string_view name;
  std::string_view element;
  bool over_all_threads;
  double (*value)(const ColumnStatistics&, double threads);
};

constexpr std::array<Statistic, 7> kStatistics = {{
    {"total", "derivedprofile", true, [](const ColumnStatistics& column, double) { return column.sum; }},
    {"mean_all", "derivedprofile", true, mean},
    {"mean_no_null", "derivedprofile", false, mean},
    {"stddev_all", "derivedprofile", true, deviation},
    {"stddev_no_null", "derivedprofile", false, deviation},
    {"min_no_null", "min_no_null_derivedprofile", false,
     [](const ColumnStatistics& column, double) { return column.least; }},
    {"max_no_null", "max_no_null_derivedprofile", false,
     [](const ColumnStatistics& column, double) { return column.most; }},
}};

}  // namespace

void JobRows::add(const Profile& thread) {
  ++threads;
  for (const auto& [name, row] : thread.timers)
    merge_row(timers[name], single_row(row.group, timer_columns(row)));
  for (const auto& [name, event] : thread.events)
    merge_row(events[name], single_row("", event_columns(event)));
}

void JobRows::merge(const JobRows& other) {
  threads += other.threads;
  for (const auto& [name, row] : other.timers) merge_row(timers[name], row);
  for (const auto& [name, row] : other.events) merge_row(events[name], row);
}

MergedProfile::MergedProfile(const JobRows& rows) : rows_(rows) {
  MemoryOutput out;
  for (const auto& [name, row] : rows.timers) ids_.define_timer(out, name, row.group);
  for (const auto& [name, row] : rows.events) ids_.define_event(out, name);
  definitions_ = out.take();
}

void MergedProfile::write_definitions(Output& out) const {
  out.print("<profile_xml>\n<definitions thread=\"*\">\n{}{}</definitions>\n</profile_xml>\n", kMetricElement,
            definitions_);
}

void MergedProfile::write_thread(Output& out, int node, std::uint32_t thread, const Profile& profile,
                                 const Metadata& metadata, std::uint64_t end_microseconds) const {
  out.write("<profile_xml>\n");
  Metadata all = profile.attributes;
  all.insert(metadata.begin(), metadata.end());
  write_thread_element(out, node, thread, all);
  ids_.write_profile(out, node, thread, profile, end_microseconds);
  out.write("</profile_xml>\n");
}

void MergedProfile::write_more_metadata(Output& out, int node, std::uint32_t thread,
                                        const Metadata& metadata) {
  out.write("<profile_xml>\n");
  write_thread_element(out, node, thread, metadata);
  out.write("</profile_xml>\n");
}

void MergedProfile::write_statistics(Output& out) const {
  for (const Statistic& statistic : kStatistics) {
    const auto write_rows = [&](const std::map<std::string, RowStatistics>& rows, std::size_t columns) {
      std::size_t id = 0;
      for (const auto& [name, row] : rows) {
        const auto threads = static_cast<double>(statistic.over_all_threads ? rows_.threads : row.threads);
        out.print("{}", id++);
        for (std::size_t i = 0; i < columns; ++i)
          out.print(" {:.16G}", statistic.value(row.columns[i], threads));
        out.write("\n");
      }
    };
    out.print("<profile_xml>\n<derivedentity id=\"{0}\">\n</derivedentity>\n<{1} derivedentity=\"{0}\">\n",
              statistic.name, statistic.element);
    out.write("<derivedinterval_data metrics=\"0 \">\n");
    write_rows(rows_.timers, kTimerColumns);
    out.write("</derivedinterval_data>\n");
    if (statistic.name != "total") {
      out.write("<derivedatomic_data>\n");
      write_rows(rows_.events, kEventColumns);
      out.write("</derivedatomic_data>\n");
    }
    out.print("</{}>\n</profile_xml>\n", statistic.element);
  }
}

}  // namespace taushim::tau
