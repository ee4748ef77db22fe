#include "core/runtime/views/pace.hpp"
#include "core/runtime/views/readings.hpp"
#include "core/runtime/views/timer_values.hpp"
#include "tests/unit/support.hpp"

namespace taushim::views {
namespace {

constexpr Ticks kSecond = 1'000'000'000;

// Ten seconds after MPI_Init: "rhs" has run for eight, and is in its third second of an MPI_Recv.
RankData rank_in_a_receive() {
  RankData rank;
  rank.last_known = 11 * kSecond;
  rank.measured = 10 * kSecond;
  rank.threads.resize(1);
  rank.sites[1] = {.timer = "rhs  ",
                   .is_mpi = false,
                   .calls = 1,
                   .inclusive = 8 * kSecond,
                   .exclusive = 4 * kSecond,
                   .open_since = 3 * kSecond};
  rank.sites[2] = {.parent = 1,
                   .timer = "MPI_Recv",
                   .calls = 2,
                   .inclusive = 4 * kSecond,
                   .exclusive = 4 * kSecond,
                   .open_since = 8 * kSecond};
  return rank;
}

TEST(Views, AnEarlierValueLacksWhatHasRunSince) {
  const RankData rank = rank_in_a_receive();
  EXPECT_DOUBLE_EQ(earlier_value_of(rank, "mpi", 2), 2e6);
  EXPECT_DOUBLE_EQ(earlier_value_of(rank, "mpi_recv()", 2), 2e6);
  EXPECT_DOUBLE_EQ(earlier_value_of(rank, "Compute", 2), 6e6);
  EXPECT_DOUBLE_EQ(earlier_value_of(rank, "rhs", 2), 4e6);
  EXPECT_DOUBLE_EQ(earlier_value_of(rank, "RHS", 2), 0);
}

TEST(Views, ReadingsGrowEvenlyAndKeepTheirCountWhenFull) {
  Readings readings;
  readings.repeat(1);
  readings.add(3, {10}, {30});
  for (int i = 1; i <= 10000; ++i) readings.add(1, {30.0 + i}, {30.0 + i});
  std::vector<double> taken;
  for (double value = 5; !readings.empty(); taken.push_back(value)) readings.take(&value);
  ASSERT_EQ(taken.size(), 10004U);
  EXPECT_THAT(std::vector(taken.begin(), taken.begin() + 5), testing::ElementsAre(5, 10, 20, 30, 31));
  EXPECT_NEAR(taken[9003], 9030, 1e-6);
  EXPECT_NEAR(taken.back(), 10030, 1e-6);
}

TEST(Views, TakingSeveralRoundsGivesTheLastOfThem) {
  Readings readings;
  readings.repeat(2);
  readings.add(5, {10}, {50});
  readings.add(1, {70}, {70});
  double value = 5;
  for (const auto& [rounds, expected] : {std::pair(1, 5), {3, 20}, {2, 40}, {2, 70}}) {
    readings.take(&value, rounds);
    EXPECT_DOUBLE_EQ(value, expected);
  }
  EXPECT_TRUE(readings.empty());
}

TEST(Views, TheyCostUnderOnePercentWhateverARoundCosts) {
  constexpr std::uint64_t kPeriod = 10'000'000, kRounds = 100'000;
  for (const std::uint64_t cost : {20'000, 150'000, 10'000'000, 200'000'000}) {
    Pace pace;
    std::uint64_t spent = 0, used = 0, longest_gap = 0;
    for (std::uint64_t round = 1, last = 0; round <= kRounds;
         round = (round / pace.stride() + 1) * pace.stride()) {
      pace.spend(cost);
      pace.reconsider(round * kPeriod);
      spent += cost;
      ++used;
      longest_gap = std::max(longest_gap, round - std::exchange(last, round));
    }
    EXPECT_LT(spent, kRounds * kPeriod / 100) << cost;
    EXPECT_TRUE(used == kRounds || spent > kRounds * kPeriod / 400) << cost;
    EXPECT_LT(longest_gap, kRounds / 3) << cost;
  }
}

// 10,000 ranks for 100 days, at the default period and limit.
TEST(Views, TheLogCoversARunOfAnyLengthWithinItsLimit) {
  constexpr std::uint64_t kLimit = 256 << 20, kRound = 400'000, kRounds = 864'000;
  LogBudget budget(kLimit);
  std::uint64_t written = 0, last = 0;
  for (std::uint64_t round = 1; round <= kRounds; ++round) {
    if (!budget.admit(round, kRound, round == kRounds)) continue;
    EXPECT_LE(round - last, 1 + round / 10);
    written += kRound;
    last = round;
  }
  EXPECT_EQ(last, kRounds);
  EXPECT_THAT(written, testing::AllOf(testing::Gt(kLimit / 2), testing::Le(kLimit)));
}

TEST(Views, TheQuickCopyHasTheSameTimes) {
  Recorder recorder({});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  record_call(thread, kSend, 9999);
  recorder.clock().mark_init_end();
  for (std::uintptr_t from = 1; from <= 1000; ++from)
    record_call(thread, from % 2 == 0 ? kSend : kWait, from);
  thread.enter(thread.site(kWait, caller(1)), 0);
  recorder.set_state(RunClock::State::stopped);
  const RankData whole = recorder.read_back(), quick = recorder.read_back_times();
  EXPECT_EQ(quick.sites.size(), 3U);
  for (const char* view : {"mpi", "compute", "MPI_Send", "MPI_Wait"})
    EXPECT_NEAR(earlier_value_of(quick, view, 0), earlier_value_of(whole, view, 0), 1e-6) << view;
}

}  // namespace
}  // namespace taushim::views
