#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/runtime/observe/interval_recorder.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

// A run on a made-up clock, whose ticks are nanoseconds. It ends wherever the test says.
class SteppedRun {
 public:
  static constexpr Ticks kStep = 1'000'000'000;

  SteppedRun() {
    format::Header& header = recorder.block().header();
    header.init_end = header.finalize_begin = thread_.record().start + kStep;
    // With no later pair of readings, the rate stays at a tick for each nanosecond.
    header.first_clock.ticks = UINT64_MAX;
  }

  /// A second, of which `in_mpi` is spent at one site.
  IntervalRecorder::Seconds step(std::uintptr_t from, double in_mpi) {
    Ticks& now = recorder.block().header().finalize_begin;
    thread_.add_finished_call(thread_.site(kSend, caller(from)), now,
                              now + static_cast<Ticks>(in_mpi * kStep));
    now += kStep;
    return intervals.end_interval();
  }

  Recorder recorder{{}};
  IntervalRecorder intervals{recorder};

 private:
  ThreadRecorder& thread_ = *recorder.threads().begin_thread();
};

TEST(Intervals, EachHasItsOwnTimeAndSites) {
  SteppedRun run;
  run.step(1, 0.25);
  run.step(2, 0.75);
  const RankData rank = data_of(run.recorder);
  const std::vector<IntervalData> intervals = intervals_of(rank);
  ASSERT_EQ(intervals.size(), 2U);
  EXPECT_EQ(std::tuple(intervals[0].start, intervals[0].end, intervals[1].end),
            std::tuple(rank.init_end, intervals[1].start, rank.finalize_begin));
  EXPECT_NEAR(intervals[0].metrics.at("mpi_seconds").value, 0.25, 1e-6);
  EXPECT_NEAR(intervals[1].metrics.at("compute_seconds").value, 0.25, 1e-6);
  ASSERT_THAT(intervals[1].sites, testing::ElementsAre(testing::Key(2)));
  EXPECT_NEAR(intervals[1].sites.at(2), 0.75, 1e-6);
}

TEST(Intervals, NeighboursMergeSoThatTheirNumberIsFixed) {
  SteppedRun run;
  for (int step = 0; step < 63; ++step)
    EXPECT_EQ(run.step(1 + step % 2, 0.5), IntervalRecorder::kFirstLength);
  EXPECT_EQ(run.step(2, 0.5), 2 * IntervalRecorder::kFirstLength);
  const std::size_t bytes = run.recorder.block().copy().size();
  EXPECT_EQ(data_of(run.recorder).intervals.size(), 32U);
  for (const IntervalData& pair : data_of(run.recorder).intervals) EXPECT_EQ(pair.sites.size(), 2U);

  for (int step = 64; step < 1000; ++step) run.step(1, 0.5);
  EXPECT_EQ(run.recorder.block().copy().size(), bytes);
  const RankData rank = data_of(run.recorder);
  Ticks reached = rank.init_end;
  for (const IntervalData& interval : intervals_of(rank)) {
    EXPECT_EQ(std::exchange(reached, interval.end), interval.start);
    const double half = rank.time.seconds(interval.end - interval.start) / 2;
    EXPECT_NEAR(interval.metrics.at("mpi_seconds").value / half, 1, 1e-6);
    double at_sites = 0;
    for (const auto& [site, seconds] : interval.sites) at_sites += seconds;
    EXPECT_NEAR(at_sites / half, 1, 1e-5);
  }
  EXPECT_EQ(reached, rank.finalize_begin);
}

TEST(Intervals, KeepTheCostliestSitesAndTheSamplesOutsideMpi) {
  SteppedRun run;
  const format::Frame frame = run.recorder.sites().add_frame({"app", "id", 0x10}).value();
  const auto add_samples = [&](std::uint32_t site, std::uint64_t count) {
    const std::string record =
        format::encode(format::Samples{.site = site, .count = count, .frames = 1}, format::bytes_of(frame));
    return static_cast<format::Samples*>(run.recorder.block().append(record));
  };
  format::Samples* const outside = add_samples(0, 7);
  run.step(1, 0.5);
  outside->count += 2;
  add_samples(1, 100);
  ThreadRecorder& other = *run.recorder.threads().begin_thread();
  const Ticks now = run.recorder.block().header().finalize_begin;
  for (std::uintptr_t from = 1; from <= 12; ++from)
    other.add_finished_call(other.site(kWait, caller(from)), now, now + from * 1000);
  run.step(1, 0);
  const IntervalData second = data_of(run.recorder).intervals.at(1);
  EXPECT_THAT(second.samples, testing::ElementsAre(testing::Pair(Frame{"app", "id", 0x10}, 2)));
  EXPECT_EQ(second.sites.size(), 8U);
  EXPECT_EQ(second.sites.begin()->first, 6U);
}

TEST(Intervals, WhatAKillLeftUncoveredIsOneMore) {
  RankData rank{.last_known = 1000, .init_end = 100, .measured = 900, .threads = {{}}};
  rank.sites[1] = {.timer = "MPI_Recv", .calls = 1, .inclusive = 500};
  ASSERT_EQ(intervals_of(rank).size(), 1U);
  EXPECT_DOUBLE_EQ(intervals_of(rank)[0].metrics.at("mpi_seconds").value, 500e-9);
  rank.intervals.push_back({100, 400, {{"mpi_seconds", metrics::kMpiSeconds.with(200e-9)}}});
  const IntervalData rest = intervals_of(rank).at(1);
  EXPECT_EQ(std::pair(rest.start, rest.end), std::pair(Ticks{400}, Ticks{1000}));
  EXPECT_DOUBLE_EQ(rest.metrics.at("mpi_seconds").value, 300e-9);
}

}  // namespace

}  // namespace taushim
