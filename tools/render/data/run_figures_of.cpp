#include "tools/render/data/run_figures_of.hpp"

#include "tools/render/data/report_json.hpp"
#include "tools/render/notes.hpp"

namespace taushim {
namespace {

NamedFigures figures_under(const Json& facts, const char* key) {
  NamedFigures figures;
  if (!facts.contains(key)) return figures;
  for (const auto& figure : facts[key].items()) {
    if (figure.value().is_number()) figures.emplace_back(figure.key(), figure.value());
  }
  return figures;
}

}  // namespace

RunFigures figures_of(Report&& report) {
  const Json facts = facts_of(report);
  RunFigures figures{.folder = report.run.folder(),
                     .budget = figures_under(facts, "budget"),
                     .efficiency = figures_under(facts, "efficiency"),
                     .notes = notes_of(report),
                     .facts = json_text(facts)};
  for (const Json& finding : findings_of(report)) {
    const CallSite site{finding["function"], {finding["caller"], finding["file"], finding["line"]}};
    figures.findings.push_back({finding["kind"], finding["text"], site, finding["seconds"]});
  }
  figures.summary = std::move(report.survey.summary);
  figures.metadata = std::move(report.survey.metadata);
  return figures;
}

}  // namespace taushim
