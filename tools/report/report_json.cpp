#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "tools/report/report.hpp"

namespace taushim {
namespace {

using Json = nlohmann::ordered_json;

std::string text_of(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

Json metadata_of(const MetadataView& view) {
  Json differing = Json::object();
  for (const auto& [key, values] : view.differing()) {
    for (const auto& [value, ranks] : values) differing[key].push_back({{"value", value}, {"ranks", ranks}});
  }
  return {{"shared", view.shared()}, {"differing", differing}};
}

// A row at a time, so that a large job's report never has to fit in memory.
void write_rows(Output& out, Run& run, const Table& table) {
  const auto columns = split(table.columns, ',');
  const char* separator = "";
  out.print(",\n  \"{}\": [", table.name);
  run.for_each_rank([&](const RankData& rank) {
    for (const Row& row : table.rows_of(rank, run.symbols())) {
      Json object;
      for (std::size_t i = 0; i < row.size(); ++i) {
        std::visit([&](const auto& value) { object[std::string(columns[i])] = value; }, row[i]);
      }
      out.print("{}\n    {}", std::exchange(separator, ","), text_of(object));
    }
  });
  out.write("\n  ]");
}

}  // namespace

void write_json_report(Output& out, Run& run, const Survey& survey, const Table* only) {
  const JobSummary& summary = survey.summary;
  const Efficiency efficiency = summary.efficiency();
  const Json facts = {{"run", run.folder().native()},
                      {"program", summary.program},
                      {"world_size", summary.world_size},
                      {"complete", summary.complete()},
                      {"missing_ranks", survey.missing_ranks},
                      {"unfinished_ranks", survey.unfinished_ranks},
                      {"dropped", summary.dropped},
                      {"notes", survey.notes()},
                      {"seconds", summary.measured.most},
                      {"efficiency",
                       {{"parallel", efficiency.parallel},
                        {"load_balance", efficiency.load_balance},
                        {"communication", efficiency.communication}}},
                      {"metadata", metadata_of(survey.metadata)}};
  const char* separator = "{";
  for (const auto& fact : facts.items()) {
    out.print("{}\n  \"{}\": {}", std::exchange(separator, ","), fact.key(), text_of(fact.value()));
  }
  for (const Table& table : report_tables()) {
    if (only == nullptr || only == &table) write_rows(out, run, table);
  }
  out.write("\n}\n");
}

}  // namespace taushim
