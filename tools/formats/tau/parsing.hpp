#pragma once

#include <pugixml.hpp>
#include <string_view>
#include <vector>

#include "tools/formats/tau/tau_profile.hpp"

// Helpers that the parsers of TAU's text, XML and packed profiles share.
namespace taushim::tau {

/// Parses numbers separated by white space. Throws on any other word.
std::vector<double> numbers_in(std::string_view text);

/// Whether a metric counts microseconds.
bool is_time_metric(std::string_view name);

/// The index of the wall-clock metric, or failing that of another time. Throws if there is none.
std::size_t time_metric_among(const std::vector<std::string>& names);

/// The columns are calls, child calls, exclusive and inclusive time. Rows of one name add up, as in ParaProf.
void add_timer_row(ThreadProfile& profile, std::string_view name, std::string_view group,
                   const std::array<double, 4>& columns);

/// The columns are the samples, maximum, minimum and mean.
void add_event_row(ThreadProfile& profile, std::string_view name, const double* columns);

/// Throws std::bad_alloc if memory runs out, so that this is not taken for damage.
pugi::xml_parse_result parse_xml(pugi::xml_document& document, std::string_view text, unsigned options = 0);

/// Adds the pairs of a `<metadata>` element.
void add_attributes(Metadata& metadata, const pugi::xml_node& element);

}  // namespace taushim::tau
