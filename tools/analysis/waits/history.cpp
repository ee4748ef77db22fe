#include "tools/analysis/waits/history.hpp"

#include <algorithm>

#include "core/format/codec.hpp"

namespace taushim {

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDelete): the analyser cannot follow counts of holders.
void History::destroy(Entry* entry) {
  do {
    delete std::exchange(entry, entry->earlier);
  } while (entry != nullptr && --entry->holders == 0);
}

void History::add(const Span& span) {
  // Only a series of ever shorter activities reaches this depth. The new span then replaces the latest.
  constexpr std::uint32_t kDeepest = 32;
  Entry* spare = nullptr;
  while (latest_ != nullptr &&
         (latest_->span.end - latest_->span.begin <= span.end - span.begin || latest_->depth == kDeepest)) {
    Entry* const forgotten = std::exchange(latest_, latest_->earlier);
    if (--forgotten->holders == 0) {
      delete std::exchange(spare, forgotten);
    } else if (latest_ != nullptr) {
      ++latest_->holders;
    }
  }
  if (spare == nullptr) spare = new Entry;
  *spare = {span, latest_ != nullptr ? latest_->depth + 1 : 1, 1, latest_};
  latest_ = spare;
}
// NOLINTEND(clang-analyzer-cplusplus.NewDelete)

History::Span History::longest_since(trace::Nanoseconds instant) const {
  Span longest = latest_ != nullptr ? latest_->span : Span();
  trace::Nanoseconds most = 0;
  for (const Entry* entry = latest_; entry != nullptr && entry->span.end > instant; entry = entry->earlier) {
    const trace::Nanoseconds overlap = entry->span.end - std::max(entry->span.begin, instant);
    if (overlap <= most) continue;
    most = overlap;
    longest = entry->span;
  }
  return longest;
}

// Spans are written latest first, and times as differences, which keeps the varints short.
void History::put_into(std::string& bytes) const {
  put_value(bytes, latest_ != nullptr ? latest_->depth : 0);
  trace::Nanoseconds later = 0;
  for (const Entry* entry = latest_; entry != nullptr; entry = entry->earlier) {
    put_value(bytes, entry->span.activity);
    put_value(bytes, std::exchange(later, entry->span.begin) - entry->span.end);
    put_value(bytes, entry->span.end - entry->span.begin);
  }
}

History History::take_from(std::string_view& bytes) {
  History history;
  Entry** link = &history.latest_;
  trace::Nanoseconds later = 0;
  for (auto depth = take_value<std::uint32_t>(bytes); depth != 0; --depth) {
    Span span{take_value<Activity>(bytes)};
    span.end = later - take_value<trace::Nanoseconds>(bytes);
    later = span.begin = span.end - take_value<trace::Nanoseconds>(bytes);
    *link = new Entry{span, depth, 1, nullptr};
    link = &(*link)->earlier;
  }
  return history;
}

}  // namespace taushim
