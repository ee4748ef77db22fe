#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/base/output.hpp"
#include "core/format/rank_data.hpp"
#include "core/settings/settings.hpp"

namespace taushim::tau {

struct TimerRow {
  std::string group;
  std::uint64_t calls = 0;
  std::uint64_t child_calls = 0;
  double exclusive_microseconds = 0;
  double inclusive_microseconds = 0;
};

struct EventRow {
  double count = 0;
  double sum = 0;
  double sum_of_squares = 0;
  double least = 0;
  double most = 0;
};

/// One thread's rows, by name.
struct Profile {
  std::map<std::string, TimerRow> timers;
  std::map<std::string, EventRow> events;
  /// Metadata that only the profile has.
  Metadata attributes;
};

/// Which rows to add to the flat ones.
struct RowOptions {
  /// Zero for no call paths.
  std::uint32_t callpath_depth = 0;
  bool call_sites = false;
  bool messages = false;
  bool matrix = false;
  bool samples = false;
};

RowOptions row_options(const Settings& settings);

Profile profile_of(const RankData& rank, std::uint32_t thread, const SymbolTable& symbols,
                   const RowOptions& options);

/// An event's numbers in the order of both profile formats: samples, maximum, minimum, mean, sum of squares.
std::array<double, 5> event_columns(const EventRow& event);

/// `<attribute>` elements in TAU's order, on one line.
void write_attributes(Output& out, const Metadata& metadata);

/// A `profile.N.0.T` file.
void write_text_profile(Output& out, const Profile& profile, const Metadata& metadata);

}  // namespace taushim::tau
