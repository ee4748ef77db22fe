#include "tools/analysis/trace/excerpt.hpp"

#include <algorithm>

namespace taushim::trace {
namespace {

Nanoseconds after(Nanoseconds start, Nanoseconds duration) {
  return start + std::min(duration, UINT64_MAX - start);
}

}  // namespace

Nanoseconds length_of(const Trace& trace) {
  Nanoseconds end = trace.start;
  for (const Location& location : trace.locations) end = std::max(end, location.end);
  return end - trace.start;
}

Excerpt::Excerpt(const Trace& trace, Window window, std::string activity)
    : trace_(trace),
      timeline_(trace),
      from_(after(trace.start, window.from)),
      until_(after(trace.start, window.until)),
      progress_(std::in_place, std::move(activity), std::min(length_of(trace), window.until)),
      open_(trace.locations.size()) {}

Nanoseconds Excerpt::clamp(Nanoseconds time) const { return std::clamp(time, from_, until_); }

const Event* Excerpt::next() {
  if (taken_ == ready_.size()) {
    ready_.clear();
    taken_ = 0;
  }
  while (ready_.empty()) {
    if (has_ended_) {
      progress_.reset();
      return nullptr;
    }
    take(timeline_.next());
  }
  return &ready_[taken_++];
}

void Excerpt::take(const Event* event) {
  if (event != nullptr && event->at.time >= from_ && !std::exchange(has_begun_, true))
    cut_open_calls(Kind::enter, from_);
  if (event == nullptr || event->at.time > until_) {
    has_ended_ = true;
    return cut_open_calls(Kind::leave, until_);
  }
  if (progress_) progress_->reach(event->at.time - trace_.start);
  if (event->kind == Kind::enter) open_[event->at.location].push_back(event->at.site);
  if (event->kind == Kind::leave) open_[event->at.location].pop_back();
  if (!has_begun_) return;

  const auto is_before = [&](const Moment& moment) { return moment.is_known() && moment.time < from_; };
  const bool lost_request = event->request != 0 && is_before(event->origin);
  if (is_before(event->partner) || (lost_request && event->kind != Kind::receive)) return;
  ready_.push_back(*event);
  if (lost_request) ready_.back().request = 0;
}

void Excerpt::cut_open_calls(Kind kind, Nanoseconds time) {
  for (std::uint32_t location = 0; location < open_.size(); ++location) {
    std::vector<std::uint32_t> sites = open_[location];
    if (kind == Kind::leave) std::reverse(sites.begin(), sites.end());
    for (const std::uint32_t site : sites) ready_.push_back({kind, {location, site, time, time}});
  }
}

EventStore Excerpt::by_location() {
  EventStore store;
  if (!open_.empty()) store.flush(open_.size() - 1);  // So that it sizes its buffers for all streams.
  while (const Event* const event = next()) store.append(event->at.location, *event);
  return store;
}

void CallTotals::add(const Event& event) {
  if (event.at.site == 0) return;
  sent += event.sent;
  received += event.received;
  failed_polls += event.count;
  in_polls += event.busy;
}

}  // namespace taushim::trace
