#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/output.hpp"

namespace taushim {

/// Some figures against the number of ranks, which is on a logarithmic axis.
struct LinePlot {
  struct Line {
    std::string name;
    /// For each of `ranks`.
    std::vector<double> values;
    /// Empty, or half the height of each value's error bar.
    std::vector<double> margins;
    /// Dashed and grey.
    bool is_ideal = false;
  };

  std::string title;
  std::vector<int> ranks;
  std::vector<Line> lines;
  std::function<std::string(double)> label;
  /// Otherwise the values' axis starts at zero.
  bool is_logarithmic = false;
  /// The size at which a rule stands.
  int marked = 0;
};

/// A `<figure>` with inline SVG, whose classes the page's style sheet colours.
void write_plot(Output& out, const LinePlot& plot);

}  // namespace taushim
