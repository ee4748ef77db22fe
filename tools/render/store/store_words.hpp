#pragma once

#include "tools/analysis/store/run_groups.hpp"
#include "tools/render/json.hpp"

namespace taushim {

/// Seconds since the epoch as "2026-03-09 14:05" in local time, and as ISO 8601 in UTC. Zero is unknown.
std::string local_date(double seconds);
Json utc_date(double seconds);

std::string hours_text(double hours);
/// "5 runs used 1.6 core-hours, ..."
std::string totals_text(const HourTotals& totals);

inline Json number_or_null(double value) { return std::isfinite(value) ? Json(value) : Json(); }
inline Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

}  // namespace taushim
