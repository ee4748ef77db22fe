#pragma once

#include <array>
#include <map>
#include <string>

#include "core/format/tau/profile.hpp"

// The elements that `tauprofile.xml` and snapshots share.
namespace taushim::tau {

constexpr std::string_view kMetricElement =
    "<metric id=\"0\"><name>TIME</name><units>unknown</units></metric>\n";

/// Calls, child calls, exclusive and inclusive.
std::array<double, 4> timer_columns(const TimerRow& row);

/// Numbers rows in the order that they are defined.
class RowIds {
 public:
  /// These write a definition, unless the name is already defined.
  void define_timer(Output& out, const std::string& name, std::string_view group);
  void define_event(Output& out, const std::string& name);

  /// All rows must be defined already. Only a snapshot has a `name`.
  void write_profile(Output& out, int node, std::uint32_t thread, const Profile& profile,
                     std::uint64_t microseconds, std::optional<std::string_view> name = {}) const;

  [[nodiscard]] bool empty() const { return timers_.empty(); }

 private:
  std::map<std::string, std::size_t> timers_;
  std::map<std::string, std::size_t> events_;
};

void write_thread_element(Output& out, int node, std::uint32_t thread, const Metadata& metadata);

/// One thread's `snapshot.N.0.T`, a part at a time.
class SnapshotSeries {
 public:
  [[nodiscard]] bool is_new() const { return ids_.empty(); }
  void write(Output& out, const RankData& rank, std::uint32_t thread, std::string_view name,
             const Profile& profile);

 private:
  RowIds ids_;
};

}  // namespace taushim::tau
