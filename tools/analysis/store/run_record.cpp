#include "tools/analysis/store/run_record.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"

namespace taushim {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunCause, kind, text, where, gain_seconds, idle_share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunDetails, cures, traits, budget, mpi_calls)

namespace {

constexpr int kRecordVersion = 1;

constexpr auto kRowTexts = std::to_array<std::pair<const char*, std::string RunRow::*>>({
    {"ended", &RunRow::ended},
    {"ending", &RunRow::ending},
    {"ending_text", &RunRow::ending_text},
    {"program", &RunRow::program},
    {"user", &RunRow::user},
    {"account", &RunRow::account},
    {"job", &RunRow::job},
});

constexpr auto kRowFigures = std::to_array<std::pair<const char*, double RunRow::*>>({
    {"start", &RunRow::start},
    {"arguments_key", &RunRow::arguments_key},
    {"ranks", &RunRow::ranks},
    {"seconds", &RunRow::seconds},
    {"wall_seconds", &RunRow::wall_seconds},
    {"seconds_before_run", &RunRow::seconds_before_run},
    {"efficiency", &RunRow::efficiency},
    {"allocated_cpus", &RunRow::allocated_cpus},
    {"allocated_gpus", &RunRow::allocated_gpus},
    {"cores", &RunRow::cores},
    {"busy_cores", &RunRow::busy_cores},
    {"cpu_seconds", &RunRow::cpu_seconds},
    {"useful_seconds", &RunRow::useful_seconds},
    {"memory_use", &RunRow::memory_use},
    {"device_wait_seconds", &RunRow::device_wait_seconds},
    {"device_use", &RunRow::device_use},
});

// One user's damaged record must not spoil the totals of a whole store.
bool is_plausible(const RunRow& row) {
  constexpr double kYear3000 = 3.25e10;
  const auto is_amount = [](double value) { return value >= 0 && value < 1e18; };
  return std::ranges::all_of(
             kRowFigures,
             [&](auto& field) { return std::isnan(row.*field.second) || is_amount(row.*field.second); }) &&
         std::ranges::all_of(
             row.causes,
             [&](auto& cause) { return is_amount(cause.gain_seconds) && is_amount(cause.idle_share); }) &&
         row.start < kYear3000 && row.ranks >= 1 && row.busy_cores >= 1 &&
         !std::isnan(row.seconds + row.efficiency + row.cores + row.useful_seconds);
}

std::optional<RunRecord> parse_lines(const std::vector<std::string_view>& lines, RunRecord::Depth depth) {
  const auto first = nlohmann::json::parse(lines.at(0));
  if (lines.size() != 4 || first.at("version") != kRecordVersion) return std::nullopt;
  RunRecord record;
  for (const auto& [key, field] : kRowTexts) first.at(key).get_to(record.row.*field);
  for (const auto& [key, field] : kRowFigures) record.row.*field = first.value(key, record.row.*field);
  record.row.array_task = first.value("array_task", "");
  first.at("causes").get_to(record.row.causes);
  if (first.contains("stamp")) record.stamp = first["stamp"];
  if (depth >= RunRecord::Depth::hosts) nlohmann::json::parse(lines[1]).get_to(record.hosts);
  if (depth >= RunRecord::Depth::details) nlohmann::json::parse(lines[2]).get_to(record.details);
  return is_plausible(record.row) ? std::optional(std::move(record)) : std::nullopt;
}

}  // namespace

std::string RunRecord::text() const {
  nlohmann::json first = {{"version", kRecordVersion}, {"causes", row.causes}};
  for (const auto& [key, field] : kRowTexts) first[key] = row.*field;
  for (const auto& [key, field] : kRowFigures) {
    if (std::isfinite(row.*field)) first[key] = row.*field;
  }
  if (!row.array_task.empty()) first["array_task"] = row.array_task;
  if (stamp) first["stamp"] = *stamp;
  const auto line = [](const nlohmann::json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
  };
  return line(first) + line(hosts) + line(details);
}

std::optional<RunRecord> RunRecord::parse(std::string_view text, Depth depth) {
  return unless_it_throws([&] { return parse_lines(split(text, '\n'), depth); }).value_or(std::nullopt);
}

}  // namespace taushim
