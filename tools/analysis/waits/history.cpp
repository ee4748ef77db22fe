#include "tools/analysis/waits/history.hpp"

#include <algorithm>
#include <utility>

#include "core/format/codec.hpp"

namespace taushim {

void History::add(const Span& span) {
  // Only a series of ever shorter activities reaches this depth. The new span then replaces the latest.
  constexpr std::uint32_t kDeepest = 32;
  // An entry that no snapshot shares is used again, which saves an allocation.
  boost::intrusive_ptr<Entry> entry;
  while (latest_ != nullptr &&
         (latest_->span.end - latest_->span.begin <= span.end - span.begin || latest_->depth == kDeepest)) {
    if (latest_->use_count() == 1) {
      entry = std::exchange(latest_, std::move(latest_->earlier));
    } else {
      latest_ = latest_->earlier;
    }
  }
  if (entry == nullptr) entry = new Entry;
  entry->span = span;
  entry->depth = latest_ != nullptr ? latest_->depth + 1 : 1;
  entry->earlier = std::exchange(latest_, entry);
}

History::Span History::longest_since(trace::Nanoseconds instant) const {
  Span longest = latest_ != nullptr ? latest_->span : Span();
  trace::Nanoseconds most = 0;
  for (const Entry* entry = latest_.get(); entry != nullptr && entry->span.end > instant;
       entry = entry->earlier.get()) {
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
  for (const Entry* entry = latest_.get(); entry != nullptr; entry = entry->earlier.get()) {
    put_value(bytes, entry->span.activity);
    put_value(bytes, std::exchange(later, entry->span.begin) - entry->span.end);
    put_value(bytes, entry->span.end - entry->span.begin);
  }
}

History History::take_from(std::string_view& bytes) {
  History history;
  boost::intrusive_ptr<Entry>* link = &history.latest_;
  trace::Nanoseconds later = 0;
  for (auto depth = take_value<std::uint32_t>(bytes); depth != 0; --depth) {
    Span span{take_value<Activity>(bytes)};
    span.end = later - take_value<trace::Nanoseconds>(bytes);
    later = span.begin = span.end - take_value<trace::Nanoseconds>(bytes);
    *link = new Entry;
    (*link)->span = span;
    (*link)->depth = depth;
    link = &(*link)->earlier;
  }
  return history;
}

}  // namespace taushim
