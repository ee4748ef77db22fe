#include "tools/render/text/scaling_text.hpp"

#include "core/base/text.hpp"
#include "tools/analysis/verdict/thresholds.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

std::string ranks_at(const ScalingPoint& point) {
  return counted(static_cast<std::uint64_t>(point.ranks), "rank");
}

std::optional<double> factor_at(const ScalingPoint& point, std::string_view name) {
  for (const auto& [each, value] : point.factors) {
    if (each == name) return value;
  }
  return std::nullopt;
}

// The names of the efficiency factors that at least one size has.
std::vector<std::string> factor_names(const ScalingSeries& series) {
  std::vector<std::string> names;
  for (const ScalingPoint& point : series.points) {
    for (const auto& [name, value] : point.factors) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

// A sentence on which of the three factors of scaling efficiency fell the most; empty if none fell.
std::string factor_that_fell(const ScalingPoint& first, const ScalingPoint& last) {
  std::string sentence;
  double least = 0.99;
  const auto consider = [&](std::string_view name, double from, double to) {
    if (to >= least * from) return;
    least = to / from;
    sentence =
        fmt::format(" {} fell the most, from {} to {}.", name, readable_share(from), readable_share(to));
  };
  consider("Computation scaling", 1, last.computation);
  consider("Load balance", factor_at(first, "load_balance").value_or(0),
           factor_at(last, "load_balance").value_or(0));
  consider("Communication efficiency", factor_at(first, "communication").value_or(0),
           factor_at(last, "communication").value_or(0));
  return sentence;
}

std::string limit_text(const ScalingSeries& series) {
  const bool is_largest = series.best + 1 == series.points.size();
  const std::size_t smaller = series.best - (is_largest ? 1 : 0);
  const ScalingPoint& fewer = series.points[smaller];
  const ScalingPoint& more = series.points[smaller + 1];
  const std::string figures = fmt::format(
      "{} are {:.2f} times as fast, for {:.2f} times the cost{}", more.ranks, more.speedup / fewer.speedup,
      fewer.efficiency() / more.efficiency(), series.is_weak ? " of each piece of work" : "");
  const std::optional<bool> is_tie = series.is_tie(smaller, smaller + 1);
  if (is_tie.value_or(false))
    return fmt::format(
        "The repeats cannot tell whether it pays to use more than {}: on average {}. Run more.",
        ranks_at(fewer), figures);
  const std::string_view doubt = is_tie ? "" : " Without repeats, the noise is not known.";
  return is_largest
             ? fmt::format("More ranks pay up to {}, the largest size that was run.{}", more.ranks, doubt)
             : fmt::format("More than {} {} not pay: {}.{}", ranks_at(fewer),
                           fewer.ranks == 1 ? "does" : "do", figures, doubt);
}

std::string pays_text(const ScalingSeries& series, std::size_t size) {
  if (size != 0 && series.is_tie(size, series.rival_of(size)).value_or(false) && size >= series.best)
    return "cannot tell";
  return size <= series.best ? "yes" : "no";
}

Json json_of_losses(const std::vector<ScalingLoss>& losses, std::size_t size, bool has_places) {
  Json list = Json::array();
  for (const ScalingLoss& loss : losses) {
    const Place& place = loss.site.place;
    Json row = {{"function", loss.site.function}};
    if (has_places) row.update({{"caller", place.caller}, {"file", place.file}, {"line", place.line}});
    row.update({{"seconds", loss.seconds[size]}, {"ideal_seconds", loss.ideal}, {"lost_seconds", loss.lost}});
    list.push_back(std::move(row));
  }
  return list;
}

}  // namespace

Json json_of_points(const ScalingSeries& series) {
  Json list = Json::array();
  for (const ScalingPoint& point : series.points) {
    Json row = {{"ranks", point.ranks},
                {"repeats", point.runs.size()},
                {"seconds", point.seconds.mean()},
                {"seconds_margin", json_or_null(point.seconds.margin())},
                {"speedup", point.speedup},
                {"ideal_speedup", point.ideal_speedup},
                {"scaling_efficiency", point.efficiency()},
                {"serial_fraction", json_or_null(point.serial_fraction)},
                {"core_hours", point.core_hours},
                {"pays", list.size() <= series.best},
                {"computation", point.computation}};
    for (const char* name :
         {"parallel", "load_balance", "communication", "serialisation", "transfer", "threads", "overall"})
      row[name] = json_or_null(factor_at(point, name));
    row.update({{"device_wait_seconds", json_or_null(point.device_wait_seconds)},
                {"device_use", json_or_null(point.device_use)}});
    const std::optional<bool> is_tie = series.is_tie(list.size(), series.rival_of(list.size()));
    row.update({{"pays_is_sure", is_tie ? Json(!*is_tie) : Json()},
                {"finding", point.finding ? Json(point.finding->kind) : Json()},
                {"finding_text", point.finding ? Json(point.finding->text) : Json()}});
    list.push_back(std::move(row));
  }
  return list;
}

std::string scaling_title(const ScalingSeries& series) {
  return fmt::format("{} scaling of {}, from {} to {}", series.is_weak ? "Weak" : "Strong",
                     series.programs.size() == 1 ? *series.programs.begin() : "a job",
                     series.points.front().ranks, ranks_at(series.points.back()));
}

std::vector<std::string> scaling_notes(const ScalingSeries& series) {
  std::vector<std::string> notes;
  notes.reserve(series.left_out.size() + 1);
  for (const Path& run : series.left_out) notes.push_back(run.native() + " is incomplete, and is left out");
  if (series.programs.size() > 1)
    notes.push_back(fmt::format("the runs are of different programs: {}", fmt::join(series.programs, ", ")));
  return notes;
}

std::vector<std::string> scaling_verdict(const ScalingSeries& series) {
  const ScalingPoint& last = series.points.back();
  std::vector<std::string> sentences = {
      limit_text(series), fmt::format("On {} the speed-up is {:.2f}, which is {} of the ideal.",
                                      ranks_at(last), last.speedup, readable_share(last.efficiency()))};
  const auto starved = std::ranges::find_if(series.points, [](const ScalingPoint& point) {
    return point.cpu_wait_share > thresholds::kStarvedShare ||
           (point.finding &&
            (point.finding->kind == "shared_cores" || point.finding->kind == "cpu_contention"));
  });
  if (starved != series.points.end()) {
    sentences.insert(
        sentences.begin(),
        fmt::format("The runs on {} lacked CPUs, so these times do not show how the program scales.",
                    ranks_at(*starved)));
  } else if (series.may_be_ideal(series.points.size() - 1)) {
    sentences.back() += " The repeats cannot tell that from the ideal.";
  } else {
    sentences.back() += factor_that_fell(series.points.front(), last);
  }
  return sentences;
}

TextRows scaling_findings(const ScalingSeries& series) {
  TextRows rows = {{"ranks", "kind", "first finding in most runs"}};
  for (const ScalingPoint& point : series.points) {
    if (point.finding)
      rows.push_back({std::to_string(point.ranks), point.finding->kind, point.finding->text});
  }
  return rows;
}

TextRows scaling_times(const ScalingSeries& series) {
  TextRows rows = {{"ranks", "runs", "time", "+/-", "speed-up", "ideal", "of ideal", "core-hours", "pays"}};
  if (!series.is_weak) rows[0].emplace_back("serial fraction");
  for (const ScalingPoint& point : series.points) {
    const std::optional<double> margin = point.seconds.margin();
    rows.push_back({std::to_string(point.ranks), std::to_string(point.runs.size()),
                    readable_seconds(point.seconds.mean()), margin ? readable_seconds(*margin) : "-",
                    fmt::format("{:.2f}", point.speedup), fmt::format("{:.2f}", point.ideal_speedup),
                    readable_share(point.efficiency()),
                    fmt::format("{:.{}f}", point.core_hours, point.core_hours < 1 ? 4 : 1),
                    pays_text(series, rows.size() - 1)});
    if (!series.is_weak)
      rows.back().push_back(point.serial_fraction ? fmt::format("{:.2f}%", 100 * *point.serial_fraction)
                                                  : "-");
  }
  return rows;
}

TextRows scaling_factors(const ScalingSeries& series) {
  const std::vector<std::string> names = factor_names(series);
  TextRows rows = {{"ranks", "computation"}};
  for (const std::string& name : names) rows[0].push_back(label_of_key(name));
  const bool has_devices = series.points.back().device_wait_seconds > 0.0;
  if (has_devices) rows[0].insert(rows[0].end(), {"device wait", "devices busy"});
  for (const ScalingPoint& point : series.points) {
    rows.push_back({std::to_string(point.ranks), readable_share(point.computation)});
    for (const std::string& name : names) {
      const std::optional<double> factor = factor_at(point, name);
      rows.back().push_back(factor ? readable_share(*factor) : "-");
    }
    if (!has_devices) continue;
    rows.back().push_back(readable_share(point.device_wait_seconds.value_or(0) / point.seconds.mean()));
    rows.back().push_back(point.device_use ? readable_share(*point.device_use) : "-");
  }
  return rows;
}

TextRows scaling_losses(const ScalingSeries& series, std::span<const ScalingLoss> losses,
                        std::string_view noun) {
  TextRows rows(1);
  for (const ScalingPoint& point : series.points) rows[0].push_back(fmt::format("on {}", point.ranks));
  rows[0].insert(rows[0].end(), {"ideal", "lost", fmt::format("{} (mean time per rank)", noun)});
  for (const ScalingLoss& loss : losses) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const double seconds : loss.seconds) row.push_back(seconds > 0 ? readable_seconds(seconds) : "-");
    row.insert(row.end(), {loss.ideal > 0 ? readable_seconds(loss.ideal) : "-", readable_seconds(loss.lost),
                           loss.site.brief()});
  }
  return rows;
}

void write_text_scaling(Output& out, const ScalingSeries& series, std::size_t top) {
  out.print("{}\n", printable(scaling_title(series)));
  for (const std::string& sentence : scaling_verdict(series)) out.print("{}\n", sentence);
  for (const std::string& note : scaling_notes(series)) out.print("Note: {}\n", printable(note));
  const auto write_table = [&](std::string_view heading, const TextRows& rows, char last_alignment) {
    out.print("\n{}\n", heading);
    write_columns(out, rows, std::string(rows[0].size() - 1, '>') + last_alignment);
  };
  write_table("Time", scaling_times(series), '>');
  if (const TextRows findings = scaling_findings(series); findings.size() > 1) {
    out.write("\n");
    write_columns(out, findings, "><<");
  }
  write_table("Efficiency", scaling_factors(series), '>');
  const auto write_losses = [&](std::span<const ScalingLoss> losses, const std::string& noun) {
    if (losses.empty()) return;
    write_table(capitalized(noun) + "s that stop scaling",
                scaling_losses(series, first_of(losses, top), noun), '<');
    write_more(out, losses.size(), top);
  };
  write_losses(series.points.back().sites, "site");
  write_losses(series.points.back().functions, "function");
  out.write("\nThe terms are in the manual: comparing.md#scaling\n");
}

void write_csv_scaling(Output& out, const ScalingSeries& series) {
  const Json list = json_of_points(series);
  write_csv_list(out, list, list[0]);
}

void write_json_scaling(Output& out, const ScalingSeries& series) {
  Json list = json_of_points(series);
  for (std::size_t size = 0; size < series.points.size(); ++size) {
    const ScalingPoint& point = series.points[size];
    Json& row = list[size];
    for (const Path& run : point.runs) row["runs"].push_back(run.native());
    row["sites"] = json_of_losses(point.sites, size, true);
    row["functions"] = json_of_losses(point.functions, size, false);
  }
  write_json_list(out, list);
}

}  // namespace taushim
