#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/format/path_shares.hpp"
#include "core/runtime/observe/time_split.hpp"
#include "tools/analysis/symbols/user_frame.hpp"

namespace taushim {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

auto is_split_as(double io, double cpu_wait, double blocked, double on_cpu, double within = 1e-9) {
  using testing::DoubleNear;
  return FieldsAre(DoubleNear(io, within), DoubleNear(cpu_wait, within), DoubleNear(blocked, within),
                   DoubleNear(on_cpu, within), testing::_, testing::_);
}

TimeSplit::Totals split_of(std::initializer_list<TimeSplit::Window> windows) {
  TimeSplit split;
  for (const TimeSplit::Window& window : windows) split.add(window);
  return split.totals();
}

TEST(TimeSplit, AWindowOutsideMpiIsAsTheKernelCountsIt) {
  EXPECT_THAT(split_of({{.elapsed = 1, .on_cpu = 0.5, .cpu_wait = 0.3}}), is_split_as(0, 0.3, 0.2, 0.5));
}

TEST(TimeSplit, SleepAndWaitingInsideMpiAreLeftOut) {
  EXPECT_THAT(split_of({{.elapsed = 1, .in_mpi = 1, .on_cpu = 0.5, .cpu_wait = 0.3}}),
              is_split_as(0, 0, 0, 0));
}

TEST(TimeSplit, AFileCallKeepsItsSleepButNotItsWaitForACpu) {
  EXPECT_THAT(split_of({{.elapsed = 1, .in_file_calls = 1, .on_cpu = 0.1, .cpu_wait = 0.2}}),
              is_split_as(0.8, 0.2, 0, 0));
}

TEST(TimeSplit, WaitingIsSharedOutByTimeAwake) {
  EXPECT_THAT(split_of({{.elapsed = 1, .in_mpi = 0.6, .on_cpu = 0.5, .cpu_wait = 0.5}}),
              is_split_as(0, 0.2, 0, 0.2));
}

TEST(TimeSplit, TimeThatSamplesFoundRunningIsNoWaitForACpu) {
  EXPECT_THAT(split_of({{.elapsed = 10, .in_mpi = 6, .on_cpu = 5, .cpu_wait = 4, .sampled_outside_mpi = 4}}),
              is_split_as(0, 0, 0, 4, 0.04));
}

TEST(TimeSplit, SleepGoesWhereLooksHaveFoundIt) {
  for (const bool sleeps_in_mpi : {false, true}) {
    TimeSplit split;
    for (int look = 0; look < 1000; ++look) {
      split.note_look(TimeSplit::in_mpi, sleeps_in_mpi);
      split.note_look(TimeSplit::elsewhere, !sleeps_in_mpi);
    }
    split.add({.elapsed = 1, .in_mpi = 0.5, .on_cpu = 0.6});
    EXPECT_THAT(split.totals(),
                sleeps_in_mpi ? is_split_as(0, 0, 0, 0.5, 1e-3) : is_split_as(0, 0, 0.4, 0.1, 1e-3));
  }
}

TEST(TimeSplit, ASleepingMainThreadTakesOnWhatTheOthersDo) {
  EXPECT_THAT(split_of({{.elapsed = 1, .others_on_cpu = 3}}), is_split_as(0, 0, 0, 0));
  EXPECT_THAT(split_of({{.elapsed = 1, .others_in_file_calls = 0.7}}), is_split_as(0.7, 0, 0.3, 0));
}

TEST(TimeSplit, NoSecondCountsTwice) {
  std::mt19937 random(1);  // NOLINT(cert-msc*): seeded on purpose.
  const auto part = [&] { return static_cast<double>(random() % 11) / 10; };
  TimeSplit split;
  double outside = 0;
  for (int round = 0; round < 2000; ++round) {
    const TimeSplit::Window window{1, part(), part(), part(), part()};
    split.add(window);
    outside += 1 - window.in_mpi;
    const auto [io, cpu_wait, blocked, on_cpu, in_mpi, in_file_calls] = split.totals();
    ASSERT_NEAR(io + cpu_wait + blocked + on_cpu, outside, 1e-6) << round;
    ASSERT_GE(std::min({io, cpu_wait, blocked, on_cpu, in_mpi, in_file_calls}), -1e-9) << round;
  }
}

TEST(PathShares, TracedCallsStayAndTheRestGoesByWeight) {
  const std::vector<format::Path> records = {{.callers = 1, .exact = {2, 5000}},
                                             {.callers = 2, .exact = {1, 100}, .sampled = {30, 10}},
                                             {.callers = 3, .sampled = {10, 30}}};
  EXPECT_THAT(share_among_paths(records, {403, 9100}),
              ElementsAre(FieldsAre(1, 2, 5000, false, 0), FieldsAre(2, 301, 1100, true, 0),
                          FieldsAre(3, 100, 3000, true, 0)));
}

TEST(PathShares, StretchesGoByTheirOwnSampleOrElseByCalls) {
  std::vector<format::Path> records = {{.callers = 1, .exact = {3, 10}}, {.callers = 2, .exact = {1, 30}}};
  const auto stretches_are = [](Ticks first, Ticks second) {
    return ElementsAre(testing::Field(&PathData::stretches, first),
                       testing::Field(&PathData::stretches, second));
  };
  EXPECT_THAT(share_among_paths(records, {4, 40}, 1000), stretches_are(750, 250));
  records[0].sampled_stretches = 1;
  records[1].sampled_stretches = 9;
  EXPECT_THAT(share_among_paths(records, {4, 40}, 1000), stretches_are(100, 900));
}

TEST(PathShares, WithoutASampleTheRestGoesAsTheTracedCallsDo) {
  const std::vector<format::Path> records = {{.callers = 1, .exact = {3, 10}},
                                             {.callers = 2, .exact = {1, 30}}};
  EXPECT_THAT(share_among_paths(records, {8, 80}),
              ElementsAre(FieldsAre(1, 6, 20, true, 0), FieldsAre(2, 2, 60, true, 0)));
}

TEST(PathShares, AlwaysAddUpToTheSite) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc*): seeded on purpose.
  const auto tally = [&] {
    return format::Path::Tally{random() % 3 * (random() % 1000), random() % 3 * (random() >> 20)};
  };
  for (int round = 0; round < 2000; ++round) {
    std::vector<format::Path> records(1 + random() % 6);
    for (format::Path& record : records) record = {.exact = tally(), .sampled = tally()};
    const format::Path::Tally whole = tally();
    format::Path::Tally sum{};
    for (const PathData& path : share_among_paths(records, whole))
      sum = {sum.calls + path.calls, sum.ticks + path.ticks};
    ASSERT_THAT(sum, FieldsAre(whole.calls, whole.ticks)) << round;
  }
}

PathStep in_program(const char* function, std::uint32_t line = 1) {
  return {{function, "/src/app.c", line}, PathStep::Origin::program};
}
PathStep in_library(const char* function) { return {{function, "", 0, "lib.so+0x10"}}; }
PathStep in_script(const char* function, const char* file) {
  return {{function, file, 1}, PathStep::Origin::script};
}

// The function that is shown for a site's first path. `working` names the functions with samples under them.
std::string shown_for(const std::vector<CallPath>& all, const std::vector<std::string>& working = {}) {
  JobSummary job;
  job.functions["kernel"].seconds = 1;
  for (const std::string& function : working) job.functions[function].inclusive = 0.5;
  Paths paths;
  for (const CallPath& path : all) paths[path] = {};
  return all[0].at(UserFrames(job).step_to_show(all[0], paths)).place.caller;
}

TEST(UserFrames, ALibraryIsPassedForTheProgramsOwnLine) {
  EXPECT_EQ(
      shown_for({{in_program("main"), in_program("solve"), in_library("VecDot"), in_library("lib.so+0x10")}}),
      "solve");
}

TEST(UserFrames, TheProgramsOwnLayerIsPassedToWherePathsPart) {
  const CallPath by_solve = {in_program("main", 1), in_program("solve"), in_program("sum")};
  const CallPath by_check = {in_program("main", 2), in_program("check"), in_program("sum")};
  EXPECT_EQ(shown_for({by_solve, by_check}), "solve");
  EXPECT_EQ(shown_for({by_solve}), "sum");
  EXPECT_EQ(shown_for({by_solve, by_check}, {"sum"}), "sum");
}

TEST(UserFrames, WithoutSourceItIsTheInnermostRoutineThatWorks) {
  const CallPath path = {in_library("KSPSolve"), in_library("MatMult"), in_library("GOMP_parallel"),
                         in_library("Scatter")};
  EXPECT_EQ(shown_for({path}, {"KSPSolve", "MatMult", "GOMP_parallel"}), "MatMult");
  EXPECT_EQ(shown_for({path}), "Scatter");
  EXPECT_EQ(shown_for({{in_library("KSPSolve"), in_library("Scatter")},
                       {in_library("Setup"), in_library("Scatter")}}),
            "KSPSolve");
}

TEST(UserFrames, AnInstalledPackageIsPassedForTheScript) {
  EXPECT_EQ(shown_for({{in_script("<module>", "/src/run.py"), in_script("save", "/src/run.py"),
                        in_script("close", "/opt/site-packages/h5py/files.py")}}),
            "save");
}

}  // namespace
}  // namespace taushim
