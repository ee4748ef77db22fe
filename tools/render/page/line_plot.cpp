#include "tools/render/page/line_plot.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"

namespace taushim {
namespace {

class PlotWriter {
 public:
  PlotWriter(Output& out, const LinePlot& plot) : out_(out), plot_(plot), ticks_(value_ticks(plot)) {}

  void write() {
    const std::string title = xml_escaped(plot_.title);
    out_.print(R"(<figure><h3>{0}</h3><svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}">)", title,
               kRight + 22, kBottom + 36);
    write_axes();
    for (std::size_t i = plot_.lines.size(); i-- != 0;) write_line(plot_.lines[i], class_of(i));
    out_.write("</svg><figcaption>");
    for (std::size_t i = 0; i < plot_.lines.size(); ++i)
      out_.print(R"(<span><i class="{}"></i>{}</span>)", class_of(i), xml_escaped(plot_.lines[i].name));
    out_.write("</figcaption></figure>\n");
  }

 private:
  static constexpr double kLeft = 58;
  static constexpr double kRight = 378;
  static constexpr double kTop = 10;
  static constexpr double kBottom = 210;

  // Round values that enclose all the lines, at most seven of them.
  static std::vector<double> value_ticks(const LinePlot& plot) {
    double least = HUGE_VAL;
    double most = 1e-9;
    for (const LinePlot::Line& line : plot.lines) {
      for (const double value : line.values) {
        least = std::min(least, std::max(value, 1e-9));
        most = std::max(most, value);
      }
    }
    std::vector<double> ticks;
    if (plot.is_logarithmic) {
      const double low = std::floor(std::log2(least));
      const double span = std::max(1.0, std::ceil(std::log2(most)) - low);
      const double step = std::ceil(span / 6);
      for (int i = 0; (i - 1) * step < span; ++i) ticks.push_back(std::exp2(low + i * step));
      return ticks;
    }
    const double unit = std::pow(10, std::floor(std::log10(most / 6)));
    double step = 10 * unit;
    for (const double factor : {5, 2, 1}) step = 6 * factor * unit >= most ? factor * unit : step;
    for (int i = 0; (i - 1) * step < most * 0.9999; ++i) ticks.push_back(i * step);
    return ticks;
  }

  [[nodiscard]] std::string class_of(std::size_t line) const {
    return plot_.lines[line].is_ideal ? "ideal" : fmt::format("line{}", line);
  }

  [[nodiscard]] double x_of(double ranks) const {
    const double first = plot_.ranks.front();
    return kLeft + (kRight - kLeft) * std::log(ranks / first) / std::log(plot_.ranks.back() / first);
  }

  [[nodiscard]] double y_of(double value) const {
    const double shown = std::clamp(value, ticks_.front(), ticks_.back());
    const double share = plot_.is_logarithmic
                             ? std::log(shown / ticks_.front()) / std::log(ticks_.back() / ticks_.front())
                             : shown / ticks_.back();
    return kBottom - (kBottom - kTop) * share;
  }

  void write_axes() {
    for (const double tick : ticks_) {
      out_.print(
          R"(<path class="grid" d="M{},{:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
          kLeft, y_of(tick), kRight, kLeft - 7, y_of(tick) + 4,
          tick == 0 ? "0" : xml_escaped(plot_.label(tick)));
    }
    double free_from = 0;
    for (const int ranks : plot_.ranks) {
      const double half_width = 4.0 * static_cast<double>(std::to_string(ranks).size());
      if (x_of(ranks) - half_width < free_from) continue;
      out_.print(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x_of(ranks), kBottom + 17,
                 ranks);
      free_from = x_of(ranks) + half_width;
    }
    out_.print(R"(<text x="{}" y="{}" text-anchor="middle">ranks</text>)", (kLeft + kRight) / 2,
               kBottom + 32);
    out_.print(R"(<path class="mark" d="M{:.1f},{}V{}"/>)", x_of(plot_.marked), kTop, kBottom);
  }

  void write_line(const LinePlot::Line& line, const std::string& css_class) {
    out_.print(R"(<g class="{}"><path d=")", css_class);
    for (std::size_t i = 0; i < line.values.size(); ++i)
      out_.print("{}{:.1f},{:.1f}", i == 0 ? 'M' : 'L', x_of(plot_.ranks[i]), y_of(line.values[i]));
    for (std::size_t i = 0; i < line.margins.size(); ++i) {
      out_.print("M{:.1f},{:.1f}V{:.1f}", x_of(plot_.ranks[i]), y_of(line.values[i] - line.margins[i]),
                 y_of(line.values[i] + line.margins[i]));
    }
    out_.write(R"("/>)");
    for (std::size_t i = 0; !line.is_ideal && i < line.values.size(); ++i) {
      out_.print(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5"><title>{} on {}: {}</title></circle>)",
                 x_of(plot_.ranks[i]), y_of(line.values[i]), xml_escaped(line.name), plot_.ranks[i],
                 xml_escaped(plot_.label(line.values[i])));
    }
    out_.write("</g>");
  }

  Output& out_;
  const LinePlot& plot_;
  std::vector<double> ticks_;
};

}  // namespace

void write_plot(Output& out, const LinePlot& plot) { PlotWriter(out, plot).write(); }

}  // namespace taushim
