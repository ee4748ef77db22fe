#pragma once

#include "tools/analysis/compare/scaling_series.hpp"
#include "tools/render/list_formats.hpp"

namespace taushim {

/// `top` is the most rows in each list of sites and functions.
void write_text_scaling(Output& out, const ScalingSeries& series, std::size_t top);
void write_csv_scaling(Output& out, const ScalingSeries& series);
void write_json_scaling(Output& out, const ScalingSeries& series);
void write_html_scaling(Output& out, const ScalingSeries& series, std::size_t top);

// The text and the page share these, so they agree. A table's first row has its headings.

/// An object for each size, with the figures that the CSV has.
Json json_of_points(const ScalingSeries& series);
std::string scaling_title(const ScalingSeries& series);
std::vector<std::string> scaling_notes(const ScalingSeries& series);
/// How far more ranks pay, and what is lost at the largest size.
std::vector<std::string> scaling_verdict(const ScalingSeries& series);
TextRows scaling_times(const ScalingSeries& series);
TextRows scaling_findings(const ScalingSeries& series);
TextRows scaling_factors(const ScalingSeries& series);
/// Its last column is the name.
TextRows scaling_losses(const ScalingSeries& series, std::span<const ScalingLoss> losses,
                        std::string_view noun);

}  // namespace taushim
