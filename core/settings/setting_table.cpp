#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <type_traits>

#include "core/base/text.hpp"
#include "core/settings/settings.hpp"
#include "core/settings/store.hpp"
#include "core/settings/values.hpp"

namespace taushim {
namespace {

template <auto Field>
constexpr Setting on_off(std::string_view name, std::string_view meaning) {
  return {name, [](Settings& settings, std::string_view text) { settings.*Field = parse_switch(text); },
          [](const Settings& settings) { return std::string(settings.*Field ? "on" : "off"); }, meaning};
}

template <auto Field, std::uint32_t Least, std::uint32_t Most>
constexpr Setting count(std::string_view name, std::string_view meaning) {
  return {name,
          [](Settings& settings, std::string_view text) {
            settings.*Field = static_cast<std::uint32_t>(parse_count(text, Least, Most));
          },
          [](const Settings& settings) { return std::to_string(settings.*Field); }, meaning};
}

template <auto Field>
constexpr Setting path(std::string_view name, std::string_view meaning) {
  return {name, [](Settings& settings, std::string_view text) { settings.*Field = text; },
          [](const Settings& settings) { return settings.*Field; }, meaning};
}

template <auto Field, class BareUnit, std::int64_t LeastMicroseconds, bool MayBeOff = true>
constexpr Setting duration(std::string_view name, std::string_view meaning) {
  return {name,
          [](Settings& settings, std::string_view text) {
            constexpr std::chrono::microseconds kLeast(LeastMicroseconds);
            const auto value = parse_duration(text, BareUnit(1));
            if (value < kLeast && (value.count() != 0 || !MayBeOff))
              throw std::invalid_argument(fmt::format("a time of {} or more", spell_duration(kLeast)));
            settings.*Field = value;
          },
          [](const Settings& settings) { return spell_duration(settings.*Field); }, meaning};
}

// `Words` are in the order of the enumeration's values.
template <auto Field, const auto& Words>
constexpr Setting choice(std::string_view name, std::string_view meaning) {
  return {name,
          [](Settings& settings, std::string_view text) {
            const auto word = std::find_if(Words.begin(), Words.end(),
                                           [&](auto known) { return upper_case(known) == upper_case(text); });
            if (word == Words.end()) throw std::invalid_argument(fmt::format("{}", fmt::join(Words, " or ")));
            settings.*Field =
                static_cast<std::remove_reference_t<decltype(settings.*Field)>>(word - Words.begin());
          },
          [](const Settings& settings) {
            return std::string(Words.at(static_cast<std::size_t>(settings.*Field)));
          },
          meaning};
}

template <auto Field>
constexpr Setting size_limit(std::string_view name, std::string_view meaning) {
  return {name,
          [](Settings& settings, std::string_view text) {
            constexpr std::uint64_t kRoomForOpeningAndClosing = 16384;
            const std::uint64_t limit = parse_size(text);
            if (limit < kRoomForOpeningAndClosing) throw std::invalid_argument("a size of 16K or more");
            settings.*Field = limit;
          },
          [](const Settings& settings) { return spell_size(settings.*Field); }, meaning};
}

void parse_job_id(Settings& settings, std::string_view text) {
  if (text.size() > 200 || text.find('/') != std::string_view::npos) {
    throw std::invalid_argument("a name of up to 200 bytes without a slash");
  }
  settings.job_id = text;
}

std::string show_metadata(const Settings& settings) {
  std::string text;
  for (const auto& [key, value] : settings.metadata)
    text += fmt::format("{}{}={}", text.empty() ? "" : ":", key, value);
  return text;
}

void parse_views(Settings& settings, std::string_view text) {
  std::vector<std::string> views;
  for (const std::string_view part : split(text, ',')) {
    const std::string name(trim(part));
    if (!name.empty() && std::find(views.begin(), views.end(), name) == views.end()) views.push_back(name);
  }
  if (views.empty()) throw std::invalid_argument("timers' names between commas");
  settings.views = std::move(views);
}

void parse_skipped_programs(Settings& settings, std::string_view text) {
  std::string list(text);
  std::ranges::replace_if(
      list, [](char letter) { return letter == ' ' || letter == '\t'; }, ',');
  settings.skip_programs.clear();
  for (const std::string_view pattern : split(list, ',')) {
    if (!pattern.empty() && upper_case(pattern) != "NONE") settings.skip_programs.emplace_back(pattern);
  }
}

constexpr std::array kGroupKinds = {"world", "node", "stride", "block"};

void parse_view_groups(Settings& settings, std::string_view text) {
  const auto parts = split(text, ':');
  const auto word = std::find_if(kGroupKinds.begin(), kGroupKinds.end(),
                                 [&](auto known) { return upper_case(known) == upper_case(trim(parts[0])); });
  const auto kind = static_cast<ViewGroups::Kind>(word - kGroupKinds.begin());
  const bool has_number = kind >= ViewGroups::Kind::stride;
  if (word == kGroupKinds.end() || parts.size() != (has_number ? 2U : 1U))
    throw std::invalid_argument("world, node, stride:N or block:N");
  settings.view_groups = {
      kind, has_number ? static_cast<std::uint32_t>(parse_count(trim(parts[1]), 1, INT32_MAX)) : 1};
}

std::string show_view_groups(const Settings& settings) {
  const auto [kind, number] = settings.view_groups;
  const std::string word = kGroupKinds.at(static_cast<std::size_t>(kind));
  return kind >= ViewGroups::Kind::stride ? fmt::format("{}:{}", word, number) : word;
}

constexpr std::array kViewPatterns = {"all-to-all", "one-to-all", "all-to-one"};
constexpr std::array kProfileFormats = {"auto", "profile", "merged", "none"};
constexpr std::array kTraceFormats = {"tau", "otf2", "perfetto"};
constexpr std::array kTraceLayouts = {"native", "32-little", "32-big", "64-little", "64-big"};
constexpr std::array kLiveModes = {"auto", "mapped", "snapshot"};
constexpr std::array kClocks = {"auto", "monotonic"};
constexpr std::array kSamplingModes = {"auto", "off"};
constexpr std::array kTimingModes = {"auto", "exact"};

constexpr std::array kTable = {
    Setting{"TAUSHIM_DIR",
            [](Settings& settings, std::string_view text) { settings.dir = Store::clean_pattern(text); },
            [](const Settings& settings) { return settings.dir; },
            "Where each job creates its folder `taushim-<job id>`. The path may contain `{user}`, `{date}`, "
            "`{year}`, `{month}` and `{day}`."},
    on_off<&Settings::disable>("TAUSHIM_DISABLE", "Measure nothing, write nothing and print nothing."),
    Setting{
        "TAUSHIM_SKIP_PROGRAMS", parse_skipped_programs,
        [](const Settings& settings) { return fmt::format("{}", fmt::join(settings.skip_programs, ",")); },
        "Programs not to measure: shell patterns separated by commas or spaces, or `none`. A pattern with a "
        "slash is matched against the whole path."},
    Setting{"TAUSHIM_JOB_ID", parse_job_id, [](const Settings& settings) { return settings.job_id; },
            "The run's name, in place of the launcher's id. A name used before gets `-2`, `-3` and so on."},
    on_off<&Settings::summary>("TAUSHIM_SUMMARY", "Print the summary to standard error when the job ends."),
    on_off<&Settings::all_ranks>(
        "TAUSHIM_ALL_RANKS",
        "Let the ranks communicate without checking that all have loaded taushim. If one has not, the job "
        "hangs."),
    choice<&Settings::live, kLiveModes>(
        "TAUSHIM_LIVE",
        "How data is saved while the job runs: in a `mapped` file, or as a `snapshot` every few seconds. "
        "`auto` maps on ext4, XFS and tmpfs."),
    choice<&Settings::clock, kClocks>(
        "TAUSHIM_CLOCK",
        "`auto` uses the CPU's cycle counter if the kernel trusts it; `monotonic` always uses the system's "
        "monotonic clock."),
    path<&Settings::conf>(
        "TAU_CONF",
        "A file of `SETTING=value` lines, which override the environment. If not set, `tau.conf` "
        "in the working directory or beside the program."),
    path<&Settings::select_file>("TAU_SELECT_FILE", "A file that lists the calls to leave out, or to keep."),
    on_off<&Settings::verbose>("TAU_VERBOSE", "Each rank prints where it saves its data."),
    on_off<&Settings::profile>("TAU_PROFILE", "Write TAU profiles, also while tracing."),
    choice<&Settings::profile_format, kProfileFormats>(
        "TAU_PROFILE_FORMAT",
        "`profile` for `profile.N.0.T` files, `merged` for one `tauprofile.xml`, or `none`. `auto` merges "
        "above 4,096 ranks."),
    path<&Settings::profile_dir>("PROFILEDIR", "Where TAU profiles go, in place of the run's folder."),
    on_off<&Settings::callpath>("TAU_CALLPATH", "Add call-path rows to TAU profiles."),
    count<&Settings::callpath_depth, 0, 1'000'000>(
        "TAU_CALLPATH_DEPTH", "The most timers in a call path. Values under 2 act as 2."),
    on_off<&Settings::callsite>("TAU_CALLSITE", "Add call-site rows to TAU profiles and traces."),
    count<&Settings::callsite_depth, 1, kMaxStackDepth>(
        "TAU_CALLSITE_DEPTH",
        "How many stack frames identify a call site, up to 64. Above 1, each new stack is unwound."),
    on_off<&Settings::track_message>("TAU_TRACK_MESSAGE",
                                     "Add message sizes to TAU profiles and messages to TAU traces. Tracing "
                                     "turns it on unless you set it."),
    on_off<&Settings::comm_matrix>(
        "TAU_COMM_MATRIX", "Add a row for each destination to TAU profiles. Turns on `TAU_TRACK_MESSAGE`."),
    on_off<&Settings::trace>("TAU_TRACE", "Record every call in order, and write a trace."),
    choice<&Settings::trace_format, kTraceFormats>("TAU_TRACE_FORMAT",
                                                   "The format of traces: `tau`, `otf2` or `perfetto`."),
    path<&Settings::trace_dir>("TRACEDIR", "Where traces go, in place of the run's folder."),
    choice<&Settings::trace_layout, kTraceLayouts>(
        "TAUSHIM_TRACE_LAYOUT",
        "TAU's 24-byte records (`native`, `32-little`, `32-big`) or 32-byte ones (`64-little`, `64-big`)."),
    size_limit<&Settings::trace_limit>(
        "TAUSHIM_TRACE_LIMIT",
        "The size limit for a rank's recorded events, and separately for its TAU trace. At the limit the "
        "trace ends, still valid and marked as cut short; profiling continues."),
    count<&Settings::max_records, 64, 4'000'000>("TAU_MAX_RECORDS",
                                                 "Each thread's trace buffer, in records of 8 bytes."),
    on_off<&Settings::synchronize_clocks>("TAU_SYNCHRONIZE_CLOCKS",
                                          "While tracing, put every rank's times on rank 0's clock."),
    on_off<&Settings::callers>("TAUSHIM_CALLERS",
                               "Record the call paths that lead to MPI calls and file calls."),
    choice<&Settings::timing, kTimingModes>(
        "TAUSHIM_TIMING",
        "`auto` counts every call, but times only a sample of very short calls and failed polls; `exact` "
        "times every call."),
    choice<&Settings::sampling_mode, kSamplingModes>(
        "TAUSHIM_SAMPLING",
        "`auto` samples each thread's stack if the kernel can do so without a signal; `off` does not."),
    on_off<&Settings::sampling>(
        "TAU_SAMPLING", "Sample stacks even if that needs a signal, and add the samples to TAU profiles."),
    duration<&Settings::sample_period, std::chrono::microseconds, 100, false>(
        "TAU_EBS_PERIOD", "CPU time between samples; a bare number is microseconds."),
    Setting{"TAUSHIM_VIEWS", parse_views,
            [](const Settings& settings) { return fmt::format("{}", fmt::join(settings.views, ",")); },
            "Timers to gather periodically: `mpi` for all time in MPI, `compute` for the rest, or any "
            "timer's name."},
    duration<&Settings::view_period, std::chrono::seconds, 1000>("TAUSHIM_VIEW_PERIOD",
                                                                 "Time between rounds of views; 0 for none."),
    Setting{"TAUSHIM_VIEW_GROUPS", parse_view_groups, show_view_groups,
            "Which ranks share a view: `world`, `node`, `stride:N` (N groups, by rank modulo N) or `block:N` "
            "(N ranks in a row)."},
    choice<&Settings::view_pattern, kViewPatterns>(
        "TAUSHIM_VIEW_PATTERN",
        "`all-to-one` sends a group's values to its first rank, `all-to-all` sends them to all its ranks, "
        "and `one-to-all` sends the first rank's values to the others."),
    size_limit<&Settings::view_limit>(
        "TAUSHIM_VIEW_LIMIT",
        "The size limit for `views.jsonl`. Later rounds are written less often, so that the file covers the "
        "whole run."),
    duration<&Settings::store_timeout, std::chrono::seconds, 100'000, false>(
        "TAUSHIM_STORE_TIMEOUT",
        "How long a rank waits for a file system that does not answer, before it goes on without saving its "
        "results. A millisecond is added for each rank of the job."),
    duration<&Settings::symbol_timeout, std::chrono::seconds, 1000>(
        "TAUSHIM_SYMBOL_TIMEOUT",
        "How long the job may spend looking up the functions and source lines of its call sites. After that,"
        " or with `off`, `taushim report` looks them up."),
    duration<&Settings::hang_after, std::chrono::seconds, 1000>(
        "TAUSHIM_HANG_AFTER",
        "A rank that stays this long in one call reports it on standard error, once for each call site."),
    on_off<&Settings::crash_site>(
        "TAUSHIM_CRASH_SITE",
        "Install a handler for fatal signals, which notes the faulting line and passes the signal on."),
    on_off<&Settings::merge_metadata>("TAU_MERGE_METADATA",
                                      "Store metadata that is the same on all ranks only once, with rank 0."),
    Setting{"TAU_METADATA",
            [](Settings& settings, std::string_view text) { settings.metadata = parse_pairs(text); },
            show_metadata, "Metadata of your own, as `key=value:key=value`."},
};

}  // namespace

std::span<const Setting> setting_table() { return kTable; }

}  // namespace taushim
