#include "core/format/tau/trace_thread.hpp"

#include <algorithm>
#include <utility>

#include "core/format/tau/names.hpp"

namespace taushim::tau {
namespace {

constexpr std::uint64_t kRecordsPerSample = 3;
// EV_INIT, two WALL_CLOCK, FLUSH_CLOSE, the root's two, and the mark of a truncated trace.
constexpr std::uint64_t kFrameRecords = 6 + kRecordsPerSample;

}  // namespace

ThreadRecords::ThreadRecords(const Options& options, EventTable& table, std::set<std::string>& warnings,
                             Sink sink)
    : table_(table),
      warnings_(warnings),
      sink_(std::move(sink)),
      record_{.node = options.node, .thread = options.thread},
      time_(options.start_microseconds),
      room_(options.room - std::min(options.room, kFrameRecords)),
      root_(options.with_root ? table.timer(kRootTimer, kRootGroup) : 0) {
  write(kInitEvent, kInitParameter);
  write_wall_clock();
  if (root_ != 0) write(root_, 1);
}

void ThreadRecords::add_metadata(const Metadata& metadata) {
  for (const auto& [key, value] : metadata) {
    if (room_ < kRecordsPerSample) return;
    room_ -= kRecordsPerSample;
    metadata_events_.push_back(table_.user_event(safe_name(fmt::format("{} | {}", key, value))));
  }
}

void ThreadRecords::set_time(std::uint64_t microseconds) { time_ = std::max(time_, microseconds); }

void ThreadRecords::enter(const SiteEvents& site) {
  // The exits are reserved now, so that the limit never cuts a call in two.
  if (!reserve(site.call_site != 0 ? 4 : 2)) {
    ++skipped_calls_;
    return;
  }
  if (site.call_site != 0) write(site.call_site, 1);
  write(site.timer, 1);
}

void ThreadRecords::leave(const SiteEvents& site) {
  if (skipped_calls_ != 0) {
    --skipped_calls_;
    return;
  }
  write(site.timer, -1);
  if (site.call_site != 0) write(site.call_site, -1);
}

void ThreadRecords::send(std::int32_t peer, std::int32_t tag, std::uint64_t bytes) {
  write_message(kSendEvent, peer, tag, bytes);
}

void ThreadRecords::receive(std::int32_t peer, std::int32_t tag, std::uint64_t bytes) {
  write_message(kReceiveEvent, peer, tag, bytes);
}

void ThreadRecords::collective(const SiteEvents& site, std::uint64_t size_plus_one) {
  if (size_plus_one != 0 && site.collective_size != 0 && reserve(kRecordsPerSample))
    write_spike(site.collective_size, static_cast<std::int64_t>(size_plus_one - 1));
}

void ThreadRecords::failed_polls(std::uint64_t count) {
  if (!reserve(kRecordsPerSample)) return;
  if (polls_event_ == 0) polls_event_ = table_.user_event("Failed polls");
  write_spike(polls_event_, static_cast<std::int64_t>(count));
}

void ThreadRecords::sample(std::int32_t event, double value) {
  const bool is_monotonic = table_.at(event).tag == 1;
  if (!reserve(is_monotonic ? 1 : kRecordsPerSample)) return;
  is_monotonic ? write(event, whole_value(value)) : write_spike(event, whole_value(value));
}

void ThreadRecords::finish(std::uint64_t end_microseconds, bool truncated) {
  if (full_ || truncated) {
    time_ = record_.microseconds;
    write_spike(table_.user_event("Trace truncated"), 1);
  } else {
    set_time(end_microseconds);
  }
  if (root_ != 0) write(root_, -1);
  for (const std::int32_t event : metadata_events_) write_spike(event, 1);
  write(kFlushCloseEvent, 0);
  write_wall_clock();
}

bool ThreadRecords::reserve(std::uint64_t records) {
  full_ |= records > room_;
  if (!full_) room_ -= records;
  return !full_;
}

void ThreadRecords::write(std::int32_t event, std::int64_t parameter) {
  record_.event = event;
  record_.parameter = parameter;
  record_.microseconds = time_;
  sink_(record_);
}

// Readers would take a parameter of 1 for an entry.
void ThreadRecords::write_wall_clock() {
  const auto seconds = static_cast<std::int64_t>(time_ / 1'000'000);
  write(kWallClockEvent, seconds == 1 ? 0 : seconds);
}

// TAU's tools expect a value as three records: zero, the value, and zero.
void ThreadRecords::write_spike(std::int32_t event, std::int64_t value) {
  for (const std::int64_t level : {std::int64_t{0}, value, std::int64_t{0}}) write(event, level);
}

void ThreadRecords::write_message(std::int32_t event, std::int32_t peer, std::int32_t tag,
                                  std::uint64_t bytes) {
  if (full_ || peer < 0) return;
  if (peer > kLargestNode)
    return warn("TAU traces cannot name ranks past 65535, so messages with them are left out");
  if (!reserve(bytes > kLargestMessage ? 1 + kRecordsPerSample : 1)) return;
  if (bytes > kLargestMessage) {
    warn(
        "TAU traces cannot hold messages of 64 MiB or more: they show as 67108863 bytes, after an event "
        "with the true size");
    write_spike(table_.user_event(event == kSendEvent ? kSentToAll : kReceivedFromAll),
                static_cast<std::int64_t>(bytes));
  }
  if (tag > kLargestTag) warn("TAU traces cannot hold tags past 65535: they show as 65535");
  write(event, pack_message({static_cast<std::uint32_t>(peer),
                             static_cast<std::uint32_t>(std::clamp(tag, 0, kLargestTag)),
                             static_cast<std::uint32_t>(std::min(bytes, kLargestMessage))}));
}

void ThreadRecords::warn(const char* warning) {
  if (warning != std::exchange(last_warning_, warning)) warnings_.insert(warning);
}

}  // namespace taushim::tau
