#include "tools/render/place_tables.hpp"

#include <memory>

#include "tools/analysis/symbols/user_frame.hpp"
#include "tools/render/text/status_text.hpp"

namespace taushim {
namespace {

Cell count_cell(std::int64_t value) { return static_cast<std::uint64_t>(value); }

// Spells each path once, since ranks repeat them.
class SpeltPaths {
 public:
  struct Spelling {
    /// The nearest of the program's own frames.
    Place own;
    std::string text;
  };

  PathIndex index;

  const Spelling& of(std::uint32_t node) {
    const auto [entry, is_new] = known_.try_emplace(node);
    if (is_new && node != 0) {
      const CallPath path = index.path_to(node);
      entry->second = {path[own_step(path)].place, path_text(path)};
    }
    return entry->second;
  }

 private:
  std::map<std::uint32_t, Spelling> known_;
};

RankRows kernel_time_rows(Report& report, bool of_sleep) {
  return
      [&report, of_sleep, paths = std::make_shared<SpeltPaths>()](const RankData& rank, const RowSink& sink) {
        if (rank.kernel_times.empty()) return;
        paths->index.begin_rank(rank, report.run.symbols());
        std::map<std::pair<std::uint32_t, std::string_view>, double> sums;
        for (const KernelTimeData& time : rank.kernel_times) {
          if (time.cause != format::KernelCause::device_sleep &&
              (time.cause == format::KernelCause::sleep) == of_sleep)
            sums[{paths->index.node_of({}, time.callers), time.name()}] += time.seconds;
        }
        for (const auto& [key, seconds] : sums) {
          const auto& [own, text] = paths->of(key.first);
          sink({count_cell(rank.rank), own.caller, own.file, count_cell(own.line), key.second,
                Seconds{seconds}, text});
        }
      };
}

}  // namespace

RankRows sleep_rows(Report& report) { return kernel_time_rows(report, true); }
RankRows kernel_rows(Report& report) { return kernel_time_rows(report, false); }

RankRows stretch_rows(Report& report) {
  return [&report, paths = std::make_shared<SpeltPaths>()](const RankData& rank, const RowSink& sink) {
    if (std::ranges::none_of(rank.sites, [](const auto& site) { return site.second.stretches.has_value(); }))
      return;
    SiteIndex& index = report.survey.index;
    paths->index.begin_rank(rank, report.run.symbols());
    std::map<std::pair<std::uint32_t, std::uint32_t>, PathTotals> sums;
    for (const auto& [id, site] : rank.sites) {
      if (!site.stretches) continue;
      for (const PathData& path : paths_of(site))
        sums[{index.site_id(site, report.run.symbols()), paths->index.node_of(site, path)}].merge(
            {rank.time.seconds(path.stretches), path.calls});
    }
    for (const auto& [key, sum] : sums) {
      const auto& [function, place] = index.site(key.first);
      sink({count_cell(rank.rank), function, place.caller, place.file, count_cell(place.line), sum.calls,
            Seconds{sum.seconds}, paths->of(key.second).text});
    }
  };
}

RankRows instance_rows(Report& report) {
  return [&report](const RankData& rank, const RowSink& sink) {
    SiteIndex& index = report.survey.index;
    for (const auto& [communicator, number, site, duration, stretch] : rank.instances) {
      const auto& [function, place] = index.site(index.site_id(rank.sites.at(site), report.run.symbols()));
      sink({count_cell(rank.rank), status::communicator_name(communicator), count_cell(number), function,
            place.caller, place.file, count_cell(place.line), Seconds{rank.time.seconds(duration)},
            Seconds{rank.time.seconds(stretch)}});
    }
  };
}

void tree_rows(Report& report, const RowSink& sink) {
  for (const TimeLeaf& leaf : report.survey.time_leaves()) {
    const Place own = leaf.path.empty() ? Place() : leaf.path[own_step(leaf.path)].place;
    sink({kTimePartNames.at(static_cast<std::size_t>(leaf.part)), leaf.what, own.caller, own.file,
          count_cell(own.line), Seconds{leaf.seconds}, path_text(leaf.path)});
  }
}

}  // namespace taushim
