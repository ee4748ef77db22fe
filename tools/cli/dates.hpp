#pragma once

#include <string>

// Dates and ages as users type them. A bad one throws std::invalid_argument, which says what was expected.
namespace taushim {

/// The time that lies so far back, in seconds since the epoch: `90d`, `12 weeks`, `6mo`. A bare number is
/// days.
double time_ago(const std::string& text);

/// The start and the end of a month, a day or a minute in local time, or in UTC after a `Z`: `2026-03`,
/// `2026-03-09 14:05`. An age gives one instant for both.
std::pair<double, double> period_in(const std::string& text);

}  // namespace taushim
