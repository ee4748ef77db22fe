#include "core/runtime/record/block/annotations.hpp"

#include <limits>

#include "core/base/guest.hpp"
#include "core/format/record_bytes.hpp"

namespace taushim {

void Annotations::add_metadata(const Metadata& pairs) {
  for (const auto& [key, value] : pairs) {
    if (block_.append(format::encode(format::Metadata{}, key, value)) == nullptr) count_drop();
  }
}

format::Metric* Annotations::record_of(const Metric& metric) noexcept {
  const std::lock_guard lock(metrics_mutex_);
  return unless_it_throws([&] {
           const auto id = static_cast<std::uint32_t>(metrics_.size());
           const auto [entry, is_new] = metrics_.try_emplace(std::string(metric.name));
           const format::Metric record{.id = id,
                                       .unit = metric.unit,
                                       .combine = metric.combine,
                                       .value = std::numeric_limits<double>::quiet_NaN()};
           if (is_new)
             entry->second =
                 static_cast<format::Metric*>(block_.append(format::encode(record, metric.name, "")));
           return entry->second;
         })
      .value_or(nullptr);
}

void Annotations::set_metric(const Metric& metric, double value) noexcept {
  if (format::Metric* const record = record_of(metric))
    std::atomic_ref(record->value).store(value, std::memory_order_relaxed);
}

void Annotations::add_note(std::string_view sentence, NoteKind kind) noexcept {
  const ErrnoScope keep_errno;
  const std::lock_guard lock(notes_mutex_);
  if (notes_.contains(sentence)) return;
  try {
    const format::Note note{.hides_calls = kind == NoteKind::hides_calls ? 1U : 0U};
    if (block_.append(format::encode(note, sentence, "")) == nullptr) throw std::bad_alloc();
    notes_.emplace(sentence);
  } catch (const std::bad_alloc&) {
    if (kind == NoteKind::hides_calls) count_drop();
  }
}

void Annotations::count_drop() noexcept {
  if (clock_.state() != RunClock::State::stopped)
    std::atomic_ref(block_.header().dropped).fetch_add(1, std::memory_order_relaxed);
}

}  // namespace taushim
