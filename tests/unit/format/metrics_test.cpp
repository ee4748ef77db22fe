#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/text.hpp"
#include "core/format/tau/profile.hpp"
#include "tests/unit/made_up_job.hpp"
#include "tests/unit/support.hpp"
#include "tools/render/data/run_figures_of.hpp"
#include "tools/render/tables.hpp"
#include "tools/render/text/diff.hpp"
#include "tools/render/text/summary_text.hpp"

namespace taushim {
namespace {

using testing::HasSubstr;

// Neither is in the table, as if a later taushim had recorded them.
constexpr Metric kPeak{"test_peak_bytes", Unit::bytes, Combine::largest};
constexpr Metric kFaults{"test_faults", Unit::count, Combine::sum};

// The values pass through a rank's file. Rank 2 has none.
MadeUpJob job_with_metrics(double scale) {
  MadeUpJob job(3, 10);
  for (int rank = 0; rank < 2; ++rank) {
    Recorder recorder({});
    recorder.annotations().set_metric(kPeak, 1);
    recorder.annotations().set_metric(kPeak, scale * 1024 * (rank + 1));
    recorder.annotations().set_metric(kFaults, 5 + rank);
    job[rank].recorded_metrics = data_of(recorder).recorded_metrics;
  }
  return job;
}

template <class Write>
std::string written_by(Write write) {
  Report report = job_with_metrics(1).report();
  MemoryOutput out;
  write(out, report);
  return out.take();
}

const Table& ranks_table() { return *std::ranges::find(report_tables(), "ranks", &Table::name); }

TEST(Metrics, ANewOneIsAColumnThatIsEmptyWhereARankLacksIt) {
  const std::string csv =
      written_by([](Output& out, Report& report) { write_csv_table(out, report, ranks_table()); });
  EXPECT_THAT(split(csv, '\n'),
              testing::ElementsAre(
                  testing::AllOf(testing::StartsWith("rank,host,seconds,mpi_seconds,threads,finalized,"
                                                     "dropped,cpu_seconds,cpu_wait_seconds,io_seconds,"
                                                     "io_bytes_read,io_bytes_written,peak_memory_bytes,"
                                                     "compute_threads,cpus,memory_bytes,blocked_seconds,"),
                                 testing::EndsWith(",test_faults,test_peak_bytes")),
                  testing::MatchesRegex("0,,10.000000000,0.000000000,1,1,0,+0,5,1024"),
                  testing::MatchesRegex("1,,10.000000000,0.000000000,1,1,0,+0,6,2048"),
                  testing::MatchesRegex("2,,10.000000000,0.000000000,1,1,0,+0,,"), ""));
}

TEST(Metrics, ANewOneReachesTheOtherFormats) {
  const auto has_lines = testing::AllOf(
      HasSubstr("test_faults: 11 in all; per rank min 5, mean 6, max 6 (rank 1)\n"),
      HasSubstr("test_peak_bytes: per rank min 1.00 KiB, mean 1.50 KiB, max 2.00 KiB (rank 1)\n"));
  EXPECT_THAT(written_by(write_text_report), has_lines);
  EXPECT_THAT(written_by([](Output& out, Report& report) {
                write_summary(out, report.survey.summary, report.diagnosis, "");
              }),
              has_lines);
  EXPECT_THAT(written_by([](Output& out, Report& report) { write_html_report(out, report, false); }),
              HasSubstr(R"(["max, on rank 1","2.00 KiB"])"));
  EXPECT_THAT(written_by([](Output& out, Report& report) {
                write_text_diff(out, {figures_of(std::move(report))},
                                {figures_of(job_with_metrics(2).report())}, 20);
              }),
              testing::ContainsRegex("test_peak_bytes +2.00 KiB +4.00 KiB +.100.0%"));
  EXPECT_EQ(tau::profile_of(job_with_metrics(1)[1], 0, {}, {}).events.at("test_peak_bytes").most, 2048);
}

TEST(Metrics, AFileWithoutRecordsGivesTheWaitForACpuFromItsHeader) {
  Recorder recorder({});
  recorder.block().header().without_cpu_ns = 1'500'000'000;
  EXPECT_EQ(metrics_of(data_of(recorder)).at("all_cpu_wait_seconds").value, 1.5);
}

}  // namespace

}  // namespace taushim
