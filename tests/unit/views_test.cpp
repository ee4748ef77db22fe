#include "core/views/readings.hpp"
#include "core/views/timer_values.hpp"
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

}  // namespace
}  // namespace taushim::views
