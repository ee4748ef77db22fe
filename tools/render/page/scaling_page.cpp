// The data of the page of `taushim scaling`, as `ScalingData` in types.d.ts describes it.
#include "tools/render/page/page.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/text/scaling_text.hpp"

namespace taushim {
namespace {

Json losses_of(const ScalingSeries& series, std::span<const ScalingLoss> all, std::size_t top,
               std::string_view noun) {
  Json lines = Json::array();
  for (const ScalingLoss& loss : first_of(all, top))
    lines.push_back({{"name", loss.site.brief()}, {"values", loss.seconds}});
  return {
      {"lines", lines}, {"table", scaling_losses(series, first_of(all, top), noun)}, {"total", all.size()}};
}

}  // namespace

void write_html_scaling(Output& out, const ScalingSeries& series, std::size_t top) {
  const ScalingPoint& largest = series.points.back();
  write_page(out, {{"title", scaling_title(series)},
                   {"version", TAUSHIM_VERSION},
                   {"verdict", scaling_verdict(series)},
                   {"notes", scaling_notes(series)},
                   {"isWeak", series.is_weak},
                   {"points", json_of_points(series)},
                   {"timeTable", scaling_times(series)},
                   {"findingTable", scaling_findings(series)},
                   {"factorTable", scaling_factors(series)},
                   {"sites", losses_of(series, largest.sites, top, "site")},
                   {"functions", losses_of(series, largest.functions, top, "function")}});
}

}  // namespace taushim
