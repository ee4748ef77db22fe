#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/format/rank_data.hpp"
#include "core/format/tau/event_table.hpp"
#include "core/format/tau/trace_record.hpp"

namespace taushim::tau {

/// The event ids of one site; zero for an event that it lacks.
struct SiteEvents {
  std::int32_t timer = 0;
  std::int32_t call_site = 0;
  std::int32_t collective_size = 0;
};

/// Turns one thread's calls into the records that TAU's runtime would write.
class ThreadRecords {
 public:
  struct Options {
    std::uint16_t node = 0;
    std::uint16_t thread = 0;
    std::uint64_t start_microseconds = 0;
    /// The limit on the number of records. A trace that reaches it still ends validly.
    std::uint64_t room = UINT64_MAX;
    /// Whether to enclose everything in `.TAU application`.
    bool with_root = true;
  };
  using Sink = std::function<void(const TraceRecord&)>;

  /// `warnings` gets an entry for each kind of value that TAU's fields cannot hold.
  ThreadRecords(const Options& options, EventTable& table, std::set<std::string>& warnings, Sink sink);

  /// Reserves records for the pairs, which `finish` writes.
  void add_metadata(const Metadata& metadata);

  /// The time of the records that follow.
  void set_time(std::uint64_t microseconds);
  void enter(const SiteEvents& site);
  void leave(const SiteEvents& site);
  void send(std::int32_t peer, std::int32_t tag, std::uint64_t bytes);
  void receive(std::int32_t peer, std::int32_t tag, std::uint64_t bytes);
  void collective(const SiteEvents& site, std::uint64_t size_plus_one);
  void failed_polls(std::uint64_t count);
  void sample(std::int32_t event, double value);

  [[nodiscard]] bool is_full() const { return full_; }
  void finish(std::uint64_t end_microseconds, bool truncated);

 private:
  bool reserve(std::uint64_t records);
  void write(std::int32_t event, std::int64_t parameter);
  void write_wall_clock();
  void write_spike(std::int32_t event, std::int64_t value);
  void write_message(std::int32_t event, std::int32_t peer, std::int32_t tag, std::uint64_t bytes);
  void warn(const char* warning);

  EventTable& table_;
  std::set<std::string>& warnings_;
  Sink sink_;
  TraceRecord record_;
  std::uint64_t time_;
  std::uint64_t room_;
  std::int32_t root_;
  std::int32_t polls_event_ = 0;
  std::vector<std::int32_t> metadata_events_;
  bool full_ = false;
  std::size_t skipped_calls_ = 0;
  const char* last_warning_ = nullptr;
};

}  // namespace taushim::tau
