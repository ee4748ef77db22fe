// The page of `taushim scaling`: one file, with no script.
#include "core/base/text.hpp"
#include "tools/render/page/line_plot.hpp"
#include "tools/render/text/scaling_text.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

constexpr std::string_view kScalingStyle = R"(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2330; --faint: #5d6878; --rule: #e1e5ea; }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #11151b; --card: #1a2029; --ink: #e3e8ef; --faint: #98a3b3; --rule: #2c3542; }
}
* { box-sizing: border-box; }
body { max-width: 1100px; margin: auto; padding: 12px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 24px; } h2 { font-size: 17px; margin: 0 0 8px; } h3 { font-size: 14px; margin: 8px 0 4px; }
section { margin: 12px 0; padding: 14px; border-radius: 8px; background: var(--card); break-inside: avoid; }
p { margin: 4px 0; } .verdict { font-size: 16px; } .note, figcaption, th { color: var(--faint); }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(45%, 480px), 1fr)); gap: 8px 24px; }
figure { margin: 0 0 10px; } figcaption span { display: inline-block; margin-right: 14px; }
figcaption i { display: inline-block; width: 16px; margin-right: 5px; border-top: 3px solid; vertical-align: middle; }
svg { width: 100%; } text { fill: var(--faint); font-size: 12px; } circle { fill: currentColor; }
path { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
.grid { color: var(--rule); stroke-width: 1; } .mark { color: var(--ink); stroke-width: 1; stroke-dasharray: 2 3; }
.ideal { color: var(--faint); stroke-dasharray: 5 4; border-top-style: dashed; }
.line0 { color: #4a8fcb; } .line1 { color: #e09a2b; } .line2 { color: #d1495b; } .line3 { color: #2f9470; }
.line4 { color: #9683d1; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 8px; border-bottom: 1px solid var(--rule); text-align: right; overflow-wrap: normal; }
td { white-space: nowrap; } .named td:last-child, .named th:last-child { text-align: left; white-space: normal; overflow-wrap: anywhere; }
@media print { body { font-size: 10px; background: none; } th, td { padding: 2px 4px; } }
/* Where the columns do not fit, each row becomes a block of labelled figures. */
@media screen and (max-width: 900px) {
  thead { display: none; } tr { display: flex; flex-wrap: wrap; border-bottom: 1px solid var(--rule); }
  td { border: 0; text-align: left; } td::before { content: attr(data-label); display: block; color: var(--faint); font-size: 12px; }
  .named td:last-child { order: -1; width: 100%; font-weight: 600; } .named td:last-child::before { content: none; }
}
@media screen and (max-width: 640px) { .plots { display: block; } }
)";

void write_html_rows(Output& out, const TextRows& rows, std::string_view css_class = "") {
  out.print(R"(<table class="{}"><thead><tr>)", css_class);
  for (const std::string& heading : rows[0]) out.print("<th>{}</th>", xml_escaped(heading));
  out.write("</tr></thead><tbody>\n");
  for (const auto& row : std::span(rows).subspan(1)) {
    out.write("<tr>");
    for (std::size_t i = 0; i < row.size(); ++i)
      out.print(R"(<td data-label="{}">{}</td>)", xml_escaped(rows[0][i]), xml_escaped(printable(row[i])));
    out.write("</tr>\n");
  }
  out.write("</tbody></table>\n");
}

class ScalingPage {
 public:
  ScalingPage(Output& out, const ScalingSeries& series, std::size_t top)
      : out_(out), series_(series), top_(top) {}

  void write() {
    out_.print(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style></head><body><h1>{0}</h1><section>)",
               xml_escaped(printable(scaling_title(series_))), kScalingStyle);
    for (const std::string& sentence : scaling_verdict(series_))
      out_.print(R"(<p class="verdict">{}</p>)", xml_escaped(sentence));
    for (const std::string& note : scaling_notes(series_))
      out_.print(R"(<p class="note">Note: {}</p>)", xml_escaped(printable(note)));
    out_.write("</section>\n");
    write_times();
    write_factors();
    write_losses(series_.points.back().sites, "site");
    write_losses(series_.points.back().functions, "function");
    out_.write("</body></html>\n");
  }

 private:
  [[nodiscard]] std::vector<double> at_each_size(
      const std::function<double(const ScalingPoint&)>& figure) const {
    std::vector<double> values(series_.points.size());
    std::ranges::transform(series_.points, values.begin(), figure);
    return values;
  }

  void plot(std::string title, std::vector<LinePlot::Line> lines, std::function<std::string(double)> label,
            bool is_logarithmic = false) {
    std::vector<int> ranks(series_.points.size());
    std::ranges::transform(series_.points, ranks.begin(), &ScalingPoint::ranks);
    write_plot(out_, {std::move(title), ranks, std::move(lines), std::move(label), is_logarithmic,
                      ranks[series_.best]});
  }

  void write_times() {
    const double first = series_.points.front().seconds.mean();
    const auto ideal = [&](const ScalingPoint& point) {
      return first / (series_.is_weak ? 1 : point.ideal_speedup);
    };
    out_.write(R"(<section><h2>Time</h2><div class="plots">)");
    plot("Run time",
         {{"measured", at_each_size([](const ScalingPoint& point) { return point.seconds.mean(); }),
           at_each_size([](const ScalingPoint& point) { return point.seconds.margin().value_or(0); })},
          {"ideal", at_each_size(ideal), {}, true}},
         readable_seconds, !series_.is_weak);
    plot(
        "Speed-up",
        {{"measured", at_each_size(&ScalingPoint::speedup)},
         {"ideal", at_each_size(&ScalingPoint::ideal_speedup), {}, true}},
        [](double value) { return fmt::format("{:.5g}", value); }, true);
    out_.write("</div>");
    write_html_rows(out_, scaling_times(series_));
    out_.write(
        R"(<p class="note">The dotted rule marks the last size that pays. Bars and +/- are 98% intervals of repeated runs.</p></section>)");
  }

  // Those of `names` that every size has.
  void add_factor_lines(std::vector<LinePlot::Line>& lines,
                        std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      LinePlot::Line line{label_of_key(name)};
      for (const ScalingPoint& point : series_.points) {
        for (const auto& [each, value] : point.factors) {
          if (each == name) line.values.push_back(value);
        }
      }
      if (line.values.size() == series_.points.size()) lines.push_back(std::move(line));
    }
  }

  void write_factors() {
    std::vector<LinePlot::Line> whole = {{"of the ideal speed-up", at_each_size(&ScalingPoint::efficiency)},
                                         {"computation", at_each_size(&ScalingPoint::computation)}};
    add_factor_lines(whole, {"parallel", "threads"});
    std::vector<LinePlot::Line> parts;
    add_factor_lines(parts, {"load_balance", "communication", "serialisation", "transfer"});
    out_.write(R"(<section><h2>Efficiency</h2><div class="plots">)");
    plot("Scaling efficiency", std::move(whole), readable_share);
    plot("Factors of parallel efficiency", std::move(parts), readable_share);
    out_.write("</div>");
    write_html_rows(out_, scaling_factors(series_));
    out_.write("</section>\n");
  }

  void write_losses(std::span<const ScalingLoss> losses, const std::string& noun) {
    constexpr std::size_t kMostLines = 5;
    if (losses.empty()) return;
    std::vector<LinePlot::Line> times;
    std::vector<LinePlot::Line> shares;
    for (const ScalingLoss& loss : losses.first(std::min({losses.size(), top_, kMostLines}))) {
      times.push_back({printable(name_of_loss(loss)), loss.seconds});
      shares.push_back(times.back());
      for (std::size_t size = 0; size < loss.seconds.size(); ++size)
        shares.back().values[size] /= series_.points[size].seconds.mean();
    }
    out_.print(R"(<section><h2>{}s that stop scaling</h2><div class="plots">)", capitalized(noun));
    plot("Mean time per rank", std::move(times), readable_seconds);
    plot("Share of the run", std::move(shares), readable_share);
    out_.write("</div>");
    write_html_rows(out_, scaling_losses(series_, losses.first(std::min(losses.size(), top_)), noun),
                    "named");
    write_more(out_, losses.size(), top_);
    out_.write("</section>\n");
  }

  Output& out_;
  const ScalingSeries& series_;
  std::size_t top_;
};

}  // namespace

void write_html_scaling(Output& out, const ScalingSeries& series, std::size_t top) {
  ScalingPage(out, series, top).write();
}

}  // namespace taushim
