#include "tools/analysis/waits/history.hpp"

#include <algorithm>

namespace taushim {

void History::add(const Span& span) {
  // Only ever shorter activities get this deep. The latest of them then makes room.
  constexpr std::uint32_t kDeepest = 32;
  while (latest_ &&
         (latest_->span.end - latest_->span.begin <= span.end - span.begin || latest_->depth == kDeepest)) {
    latest_ = std::shared_ptr(latest_->earlier);
  }
  const std::uint32_t depth = latest_ ? latest_->depth + 1 : 1;
  latest_ = std::make_shared<const Entry>(Entry{span, depth, std::move(latest_)});
}

History::Span History::longest_since(trace::Nanoseconds instant) const {
  Span longest = latest_ ? latest_->span : Span();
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

}  // namespace taushim
