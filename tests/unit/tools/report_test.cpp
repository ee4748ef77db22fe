#include "core/base/text.hpp"
#include "core/format/codec.hpp"
#include "tests/unit/made_up_job.hpp"
#include "tests/unit/support.hpp"
#include "tools/analysis/compare/comparison.hpp"
#include "tools/analysis/survey/efficiency.hpp"
#include "tools/analysis/timeline/view_history.hpp"
#include "tools/render/data/run_figures_of.hpp"
#include "tools/render/json.hpp"
#include "tools/render/tables.hpp"
#include "tools/render/text/diff.hpp"
#include "tools/render/text/summary_text.hpp"

namespace taushim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string csv_of(const MadeUpJob& job, std::string_view name) {
  Report report = job.report();
  MemoryOutput out;
  for (const Table& table : report_tables()) {
    if (table.name == name) write_csv_table(out, report, table);
  }
  const std::string text = out.take();
  return text.substr(text.find('\n') + 1);
}

// A timer of 6 s holds itself for 4 s, which holds a barrier of 1 s.
MadeUpJob job_with_timers() {
  MadeUpJob job(1, 10);
  job.call(0, "=step", 1, 6, 1).exclusive = MadeUpJob::ticks(2);
  SiteData& inner = job.call(0, "=step", 2, 4, 2);
  inner.parent = 1;
  inner.exclusive = MadeUpJob::ticks(3);
  job.call(0, "MPI_Barrier", 3, 1).parent = 2;
  job[0].events = {{"depth", {.count = 2, .sum = -1, .least = -3, .most = 2}},
                   {"depth", {.thread = 1, .count = 2, .sum = 9, .least = 4, .most = 5}},
                   {"depth", {.context = 2, .count = 2, .sum = 9, .least = 4, .most = 5}}};
  return job;
}

TEST(Tables, TheApplicationsTimersAndEventsStandApartFromMpi) {
  const MadeUpJob job = job_with_timers();
  EXPECT_EQ(csv_of(job, "timers"), "0,'=step,3,5.000000000,6.000000000,application\n");
  EXPECT_EQ(csv_of(job, "events"), "0,depth,4,8,-3,2,5\n");
  EXPECT_THAT(csv_of(job, "calls") + csv_of(job, "sites"), Not(HasSubstr("step")));
  EXPECT_THAT(csv_of(job, "ranks"), testing::MatchesRegex("0,,10.000000000,1.000000000,1,1,0,+0\n"));
}

TEST(Tables, EveryRowHasTheColumnsOfItsHeading) {
  MadeUpJob job(2, 10);
  job[0] = RankData(job_with_timers()[0]);
  job[0].world_size = 2;
  job[0].sample_seconds = 0.01;
  job[0].samples = {{.count = 3}};
  job[0].files = {{"out.dat", 1}};
  SiteData& send = job.call(0, "MPI_Send", 4, 1);
  send.sent_to[1].add(8);
  send.sizes[format::Channel::message_sent].histogram[4] = 1;
  send.stretches = 5;
  job[0].kernel_times = {{.seconds = 1}, {.cause = format::KernelCause::page_faults, .seconds = 1}};
  job[0].instances = {{.site = 1}};
  job[0].devices = {{.name = "GPU 0"}};
  Report report = job.report();
  report.waits.critical_path.push_back({.seconds = 1});
  for (const Table& table : report_tables()) {
    int rows = 0;
    table.list_rows(report, [&](Row row) {
      EXPECT_EQ(row.size(), columns_of(table, report).size()) << table.name;
      ++rows;
    });
    EXPECT_NE(rows, 0) << table.name;
  }
}

TEST(Tables, EachNamesTheDetailsThatItsRowsNeed) {
  for (const char* fixture :
       {"format-1-analysed", "format-1-observed", "format-1-ranges", "format-1-places"}) {
    Report report(taushim::Run(Path(FIXTURES) / fixture), 20);
    report.analyze();
    const auto json_of = [&](const Table& table) {
      MemoryOutput out;
      write_json_report(out, report, &table);
      return out.take();
    };
    for (const Table& table : report_tables()) {
      Table with_all_details = table;
      with_all_details.details = {};
      EXPECT_EQ(json_of(table), json_of(with_all_details)) << fixture << ' ' << table.name;
    }
  }
}

TEST(Tables, TheJsonKeepsAnyNameAsText) {
  MadeUpJob job(1, 10);
  job[0].events = {{"\"a\\b\"\n\u00e9\xff", {.count = 1, .sum = HUGE_VAL, .least = -0.5}}};
  Report report = job.report();
  MemoryOutput out;
  write_json_report(out, report, nullptr);
  const Json all = Json::parse(out.take());
  const Json& event = all.at("events").at(0);
  EXPECT_EQ(event.at("event"), "\"a\\b\"\n\u00e9\ufffd");
  EXPECT_EQ(event.at("min"), -0.5);
  EXPECT_TRUE(event.at("sum").is_null());
  EXPECT_EQ(all.at("matrix"), Json::array());
}

TEST(Tables, SecondsHaveNineDecimals) {
  const auto text_of = [](double seconds) {
    std::string text;
    Seconds{seconds}.append_to(text);
    return text;
  };
  EXPECT_EQ(text_of(0), "0.000000000");
  EXPECT_EQ(text_of(1.26e-8), "0.000000013");
  EXPECT_EQ(text_of(59.9999999996), "60.000000000");
  EXPECT_EQ(text_of(-std::numeric_limits<double>::max()).size(), 1 + 309 + 1 + 9);
}

// The one-sided 1% critical values, from the printed tables of Student's t.
TEST(Diff, AMarginIsStudents) {
  for (const auto& [freedom, critical] :
       {std::pair(1, 31.821), {2, 6.965}, {5, 3.365}, {7, 2.998}, {15, 2.602}, {30, 2.457}, {100, 2.364}}) {
    // The standard error of their mean is 1.
    Repeats repeats{std::vector<double>(freedom)};
    repeats.values.push_back(freedom + 1);
    EXPECT_NEAR(repeats.margin().value(), critical, 0.0005) << freedom;
  }
}

TEST(Codec, TheStoredEncodingStaysAsItIs) {
  const CriticalStep step{.rank = -2, .site = 300, .in_mpi = true, .seconds = 2};
  const std::string bytes = encode_value(std::pair(std::string("ab"), std::vector{step}));
  EXPECT_EQ(bytes,
            "\x02"
            "ab\x01\x03\xac\x02\x01\x80\x80\x80\x80\x80\x80\x80\x80\x40");
  using Value = std::pair<std::string, std::vector<CriticalStep>>;
  EXPECT_EQ(encode_value(decode_value<Value>(bytes)), bytes);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decode_value<Value>(bytes.substr(0, size)), std::exception) << size;
}

TEST(Summary, EfficiencyIsThePopModels) {
  MadeUpJob job(3, 8);
  for (int rank = 0; rank < 3; ++rank) job.call(rank, "MPI_Barrier", 1, 6 - 2 * rank);
  const Efficiency efficiency = efficiency_of(job.report().survey.summary);
  EXPECT_DOUBLE_EQ(efficiency.load_balance, 4.0 / 6);
  EXPECT_DOUBLE_EQ(efficiency.communication, 6.0 / 8);
  EXPECT_DOUBLE_EQ(efficiency.parallel, 4.0 / 8);
}

TEST(Summary, ARanksTimeInMpiIsThatOfItsBusiestThread) {
  MadeUpJob job(1, 10);
  job[0].threads.resize(3);
  for (std::uint32_t thread = 0; thread < 3; ++thread)
    job.call(0, "MPI_Recv", 1, thread == 1 ? 4 : 1).thread = thread;
  EXPECT_DOUBLE_EQ(efficiency_of(job.report().survey.summary).parallel, 0.6);
}

TEST(Summary, StaysWithinTwentyLinesAndSurvivesItsJourney) {
  MadeUpJob job = job_with_timers();
  for (std::uint32_t i = 0; i < 30; ++i) {
    job.call(0, fmt::format("MPI_Call{}", i), 10 + i, 0.01);
    job.call(0, fmt::format("timer\n{}", i), 50 + i, 0.01);
    job[0].events.push_back({fmt::format("event {}", i), {.count = 1}});
  }
  job.call(0, "MPI_Test", 99, 2).time_is_estimated = true;
  job[0].dropped = 1;
  job[0].outgrew_file = job[0].threads[0].journal.truncated = true;
  MemoryOutput out;
  const auto summary = decode_value<JobSummary>(encode_value(JobSummary::of(job[0], job[0].symbols)));
  write_summary(out, summary, diagnose(summary), "Files");
  const std::string text = out.take();
  EXPECT_EQ(std::count(text.begin(), text.end(), '\n'), 20);
  for (const char* part :
       {"~20.0%", "marked ~ is an estimate", "6.00 s  =step", "4  depth", "MPI_Test in solve (a.c:99)"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
}

std::vector<std::string> paired_lines(const std::vector<std::uint32_t>& before,
                                      const std::vector<std::uint32_t>& after) {
  MadeUpJob a(1, 100);
  MadeUpJob b(1, 100);
  for (const std::uint32_t line : before) a.call(0, "MPI_Send", line, 1);
  for (const std::uint32_t line : after) b.call(0, "MPI_Send", line, 1);
  std::vector<std::string> pairs;
  for (const UsageChange& change : compare_runs({figures_of(a.report())}, {figures_of(b.report())}).sites) {
    pairs.push_back(fmt::format("{}>{}", change.a.place.line, change.b.place.line));
  }
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

TEST(Diff, SitesPairAcrossAnEdit) {
  EXPECT_THAT(paired_lines({10, 20}, {20, 30}), ElementsAre("10>20", "20>30"));
  EXPECT_THAT(paired_lines({10, 20}, {10, 15, 20}), ElementsAre("0>15", "10>10", "20>20"));
  EXPECT_THAT(paired_lines({10, 20}, {21}), ElementsAre("0>21", "10>0", "20>0"));
}

TEST(Diff, ScalingNamesTheEfficiencyThatFell) {
  // 20 s of computing on 2 ranks, then on 8 of which one may have `busiest` seconds.
  const auto scaled = [](double seconds, double compute, double busiest) {
    MadeUpJob job(8, seconds);
    for (int rank = 0; rank < 8; ++rank)
      job.call(rank, "MPI_Barrier", 1, seconds - (rank == 0 ? busiest : compute));
    return compare_runs({figures_of(MadeUpJob(2, 10).report())}, {figures_of(job.report())}).scaling.value();
  };
  EXPECT_EQ(scaled(2.5, 2.5, 2.5).fell_most, Scaling::Factor::none);
  EXPECT_EQ(scaled(4, 2.5, 2.5).fell_most, Scaling::Factor::communication);
  EXPECT_EQ(scaled(6, 2, 6).fell_most, Scaling::Factor::load_balance);
  EXPECT_EQ(scaled(4, 4, 4).fell_most, Scaling::Factor::computation);
  EXPECT_DOUBLE_EQ(scaled(4, 4, 4).speedup, 2.5);
  EXPECT_DOUBLE_EQ(scaled(4, 4, 4).computation, 0.625);
}

TEST(Diff, ALimitFailsASlowerOrUnfinishedRun) {
  const auto summary = [](double seconds) {
    return RepeatedRuns{figures_of(MadeUpJob(1, seconds).report())};
  };
  EXPECT_FALSE(regression(summary(10), summary(10.9), 0.1));
  EXPECT_THAT(regression(summary(10), summary(11.5), 0.1).value_or(""),
              HasSubstr("+15.0% is over the limit of 10%"));
  RepeatedRuns killed = summary(1);
  killed[0].summary.metrics["finalized"].ranks.sum = 0;
  EXPECT_THAT(regression(summary(10), killed, 0.1).value_or(""), HasSubstr("B is incomplete"));
  EXPECT_EQ(parse_percentage(" 2.5 % "), 0.025);
  for (const char* bad : {"", "%", "-1%", "2,5%", "nan", "ten"}) EXPECT_FALSE(parse_percentage(bad)) << bad;
}

TEST(Views, BecomeSharesOfEachInterval) {
  const ScratchFolder folder;
  write_file(folder.path() / "views.jsonl",
             R"({"round":1,"seconds":10,"view":"mpi","ranks":[0],"values":[1e6]}
{"round":1,"seconds":10,"view":"mpi","ranks":[1],"values":[3e6]}
{"round":2,"seconds":12,"view":"mpi","ranks":[7],"values":[1]}
{"round":2,"seconds":12,"view":"mpi","ranks":[1,0],"values":[5e6,2e6]}
{"round":3,"seconds":20,"view":"mpi","ran)");
  const ViewHistory history = read_view_history(folder.path() / "views.jsonl", 2);
  EXPECT_EQ(history.bad_lines, 1);
  std::vector<std::string> intervals;
  for (const ViewInterval& each : history.views.at("mpi")) {
    intervals.push_back(fmt::format("{:g}: {:g} {:g} {:g}, {:g}", each.end_seconds, each.least,
                                    each.all.share(), each.most, each.bins.at(1).share()));
  }
  EXPECT_THAT(intervals, ElementsAre("10: 0.1 0.2 0.3, 0.3", "12: 0.5 0.75 1, 1"));
  EXPECT_TRUE(read_view_history(folder.path() / "absent", 2).views.empty());
}

TEST(Views, ALongRunIsBinnedInTime) {
  const ScratchFolder folder;
  std::string lines;
  for (int round = 1; round <= 1000; ++round) {
    lines += fmt::format(R"({{"round":{0},"seconds":{0},"view":"v","ranks":[0],"values":[{1}]}})"
                         "\n",
                         round, round * 250'000);
  }
  write_file(folder.path() / "views.jsonl", lines);
  const auto intervals = read_view_history(folder.path() / "views.jsonl", 1).views.at("v");
  EXPECT_THAT(intervals.size(), testing::AllOf(testing::Ge(80), testing::Le(160)));
  EXPECT_EQ(intervals.back().end_seconds, 1000);
  for (const ViewInterval& interval : intervals) EXPECT_DOUBLE_EQ(interval.all.share(), 0.25);
}

}  // namespace
}  // namespace taushim
