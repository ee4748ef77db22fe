#include "tools/render/empty_tables.hpp"

#include <array>

namespace taushim {
namespace {

std::string_view what_fills(std::string_view table, bool is_taus) {
  struct Advice {
    std::string_view table;
    std::string_view for_our_runs;
    std::string_view for_taus_profiles;
  };
  constexpr std::string_view kOnlyOurs = "TAU's profiles do not have it; measure the job with `taushim run`";
  constexpr std::string_view kTimers = "it lists the timers that a program starts, as with TAU_START";
  constexpr std::string_view kEvents = "it lists the values that a program records, as with TAU_EVENT";
  constexpr std::string_view kWaits =
      "no rank was seen to wait for another; `taushim run --trace` finds more waits";
  constexpr auto kAdvice = std::to_array<Advice>({
      {"matrix",
       "it lists point-to-point messages, and none was sent; collectives are in `calls` and `sizes`",
       "TAU records who sent to whom only with TAU_COMM_MATRIX=1"},
      {"sizes", "it lists the sizes of messages and collectives, and no call moved any data",
       "TAU keeps no histogram of sizes; with TAU_TRACK_MESSAGE=1 its totals are in `events`"},
      {"waits", kWaits, kWaits},
      {"timers", kTimers, kTimers},
      {"events", kEvents, kEvents},
      {"samples", "the job took no samples; `taushim run --sample` takes them on any system",
       "TAU takes samples only with TAU_SAMPLING=1 or `tau_exec -ebs`"},
      {"paths", "it lists the callers of MPI calls, which this release records unless TAUSHIM_CALLERS is off",
       kOnlyOurs},
      {"files", "it lists the files that ranks read or wrote outside MPI, and none was seen", kOnlyOurs},
      {"intervals", "the release that recorded this run kept no intervals; run the job again", kOnlyOurs},
      {"sleeps",
       "it lists where ranks sleep outside MPI, and none was seen to; it needs TAUSHIM_CALLERS, which is on "
       "by default",
       kOnlyOurs},
      {"devices", "it lists the GPUs of NVIDIA and AMD, if the job loads their driver or was given some",
       kOnlyOurs},
      {"kernel", "it lists the kernel's time outside MPI and file calls, and none was seen", kOnlyOurs},
      {"stretches",
       "it lists the time before each call that may wait, which this release records for a whole run",
       kOnlyOurs},
      {"instances",
       "it lists a sample of the blocking collectives, which this release records for a whole run",
       kOnlyOurs},
      {"critical_path", "it needs a trace of every rank, from `taushim run --trace`", kOnlyOurs},
  });
  for (const Advice& advice : kAdvice) {
    if (advice.table == table) return is_taus ? advice.for_taus_profiles : advice.for_our_runs;
  }
  return "it needs MPI calls, and none was recorded";
}

}  // namespace

std::optional<std::string> advice_if_empty(Report& report, const Table& table) {
  // A large job's table takes long to list, so the first row ends the listing.
  struct HasRow : std::exception {};
  try {
    table.list_rows(report, [](Row /*row*/) { throw HasRow(); });
  } catch (const HasRow&) {
    return std::nullopt;
  }
  return fmt::format("the table `{}` is empty: {}", table.name,
                     what_fills(table.name, !report.run.caveats().empty()));
}

}  // namespace taushim
