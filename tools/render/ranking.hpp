#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/summary/job_summary.hpp"

namespace taushim {

inline double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

inline double weight_of(double value) { return value; }
inline double weight_of(const FileData& file) { return file.seconds; }
inline double weight_of(const PathTotals& totals) { return totals.seconds; }
inline double weight_of(const CallTotals& totals) { return totals.seconds.sum; }
inline double weight_of(const TimerTotals& totals) { return totals.exclusive.sum; }
inline double weight_of(const EventTotals& totals) { return static_cast<double>(totals.count); }

/// The first `most` items, or all of them if there are fewer.
template <class Items>
auto first_of(const Items& items, std::size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

/// At most `rows` entries of a map, those whose values have the most weight first. Ties keep the map's order.
template <class Map>
std::vector<const typename Map::value_type*> costliest(const Map& totals, std::size_t rows = SIZE_MAX) {
  std::vector<const typename Map::value_type*> order;
  order.reserve(totals.size());
  for (const auto& entry : totals) order.push_back(&entry);
  std::stable_sort(order.begin(), order.end(),
                   [](auto* a, auto* b) { return weight_of(a->second) > weight_of(b->second); });
  order.resize(std::min(order.size(), rows));
  return order;
}

}  // namespace taushim
