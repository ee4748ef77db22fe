#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/environment.hpp"
#include "core/settings/selection.hpp"

namespace taushim {

enum class ProfileFormat : std::uint8_t { automatic, profile, merged, none };
enum class TraceFormat : std::uint8_t { tau, otf2, perfetto };
enum class TraceLayout : std::uint8_t { native, little32, big32, little64, big64 };
enum class LiveMode : std::uint8_t { automatic, mapped, snapshot };
enum class ClockChoice : std::uint8_t { automatic, monotonic };
enum class SamplingMode : std::uint8_t { automatic, off };
enum class TimingMode : std::uint8_t { automatic, exact };

enum class ViewPattern : std::uint8_t { all_to_all, one_to_all, all_to_one };

/// How the ranks are divided for periodic views.
struct ViewGroups {
  enum class Kind : std::uint8_t { world, node, stride, block };
  Kind kind = Kind::world;
  /// The number of groups for `stride`, and their size for `block`.
  std::uint32_t number = 1;

  /// Returns nothing for groups by node, which only MPI can determine.
  [[nodiscard]] std::optional<int> group_of(int rank) const {
    if (kind == Kind::node) return std::nullopt;
    return kind == Kind::block ? rank / static_cast<int>(number) : rank % static_cast<int>(number);
  }
};

constexpr std::uint32_t kMaxStackDepth = 64;

/// The initial values are the defaults.
struct Settings {
  bool profile = true;
  ProfileFormat profile_format = ProfileFormat::automatic;
  std::string profile_dir;
  bool callpath = false;
  std::uint32_t callpath_depth = 2;
  bool callsite = false;
  std::uint32_t callsite_depth = 1;
  bool comm_matrix = false;
  bool track_message = false;

  bool trace = false;
  TraceFormat trace_format = TraceFormat::tau;
  std::string trace_dir;
  TraceLayout trace_layout = TraceLayout::native;
  std::uint64_t trace_limit = std::uint64_t{4} << 30;
  std::uint32_t max_records = 65536;
  bool synchronize_clocks = true;

  bool sampling = false;
  SamplingMode sampling_mode = SamplingMode::automatic;
  bool callers = true;
  TimingMode timing = TimingMode::automatic;
  std::chrono::microseconds sample_period{10'000};

  std::vector<std::string> views = {"mpi", "compute"};
  /// Zero for no periodic views.
  std::chrono::microseconds view_period = std::chrono::seconds(10);
  ViewGroups view_groups;
  ViewPattern view_pattern = ViewPattern::all_to_one;
  std::uint64_t view_limit = std::uint64_t{256} << 20;

  std::chrono::microseconds store_timeout = std::chrono::seconds(3);
  /// Zero to leave all look-ups of symbol names to the tools.
  std::chrono::microseconds symbol_timeout = std::chrono::seconds(5);

  /// Zero for never.
  std::chrono::microseconds hang_after{};
  bool crash_site = false;

  bool merge_metadata = true;
  std::vector<std::pair<std::string, std::string>> metadata;

  std::string conf;
  std::string select_file;
  /// What `select_file` holds, once `load_settings` has read it.
  Selection selection;

  bool disable = false;
  /// Shell patterns.
  std::vector<std::string> skip_programs;

  /// May contain fields such as `{user}`; see `Store`.
  std::string dir = ".";
  std::string job_id;
  bool all_ranks = false;
  bool summary = true;
  bool verbose = false;
  LiveMode live = LiveMode::automatic;
  ClockChoice clock = ClockChoice::automatic;

  /// The profiles that a job of this size writes; never `automatic`.
  [[nodiscard]] ProfileFormat profile_format_for(int world_size) const {
    // Beyond this, a file for each rank takes a parallel file system over a second, and crowds the folder.
    constexpr int kMostRanksWithOwnProfiles = 4096;
    if (!profile) return ProfileFormat::none;
    if (profile_format != ProfileFormat::automatic) return profile_format;
    return world_size > kMostRanksWithOwnProfiles ? ProfileFormat::merged : ProfileFormat::profile;
  }
};

/// A row of the one table behind parsing, `taushim env`, the saved metadata and the reference page.
struct Setting {
  std::string_view name;
  /// Throws std::invalid_argument, which says what was expected.
  void (*parse)(Settings&, std::string_view);
  std::string (*show)(const Settings&);
  std::string_view meaning;
};

std::span<const Setting> setting_table();

struct ParsedSettings {
  Settings settings;
  /// One line for each bad value, unknown name or TAU variable that we do not honour.
  std::vector<std::string> complaints;
};

/// `defaults` serve where `environment` has no value, or a bad one. Their own mistakes get no complaint.
ParsedSettings parse_settings(const Environment& environment, const Environment& defaults = {});

}  // namespace taushim
