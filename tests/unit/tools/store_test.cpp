#include <gmock/gmock.h>

#include <random>

#include "tools/analysis/store/change_points.hpp"
#include "tools/analysis/store/slow_hosts.hpp"

namespace taushim {
namespace {

using testing::ElementsAre;

// Noise only ever adds time, and now and then a run takes much longer.
std::vector<double> noisy_times(std::mt19937& random, std::initializer_list<std::pair<int, double>> levels) {
  std::lognormal_distribution<double> noise(-3.5, 0.7);
  std::vector<double> seconds;
  for (const auto& [runs, level] : levels) {
    for (int i = 0; i < runs; ++i)
      seconds.push_back(level * (1 + noise(random)) * (random() % 40 == 0 ? 1.5 : 1));
  }
  return seconds;
}

TEST(ChangePoints, NoiseIsSeldomAChange) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int alarms = 0;
  for (int series = 0; series < 400; ++series)
    alarms += change_points(noisy_times(random, {{8 + series / 2, 100}})).empty() ? 0 : 1;
  EXPECT_LE(alarms, 4);
}

TEST(ChangePoints, StepsAreFoundWhereTheyAre) {
  std::mt19937 random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto near = [](std::size_t at) { return testing::AllOf(testing::Ge(at - 2), testing::Le(at + 2)); };
  EXPECT_THAT(change_points(noisy_times(random, {{60, 100}, {40, 112}})), ElementsAre(near(60)));
  EXPECT_THAT(change_points(noisy_times(random, {{30, 100}, {4, 160}})), ElementsAre(30));
  EXPECT_THAT(change_points(noisy_times(random, {{5, 100}, {5, 50}})), ElementsAre(5));
  EXPECT_THAT(change_points(noisy_times(random, {{200, 100}, {20, 130}, {200, 100}})),
              ElementsAre(near(200), near(220)));
}

TEST(SlowHosts, OneUsersUnevenJobsBlameNoHost) {
  const auto hosts_found = [](int users_with_it_slow) {
    std::vector<RunRow> rows;
    HostPaces paces;
    for (int run = 0; run < 200; ++run) {
      const bool uses_it = run % 10 < users_with_it_slow;
      paces.add(rows.size(), {{uses_it ? "odd" : "a", uses_it ? 1.4 : 1}, {"b", 1}, {"c", 1}, {"d", 1}});
      rows.push_back({.start = 1.0 + run, .user = std::to_string(run % 10)});
    }
    return paces.slow_hosts(rows).size();
  };
  EXPECT_EQ(hosts_found(1), 0);
  EXPECT_EQ(hosts_found(3), 1);
}

TEST(RunRow, GainsOfTimeAndOfCoresCompound) {
  const RunRow row{
      .ended = "finished",
      .seconds = 3600,
      .cores = 8,
      .useful_seconds = 4 * 3600,
      .causes = {{.kind = "slow_library", .gain_seconds = 900}, {.kind = "unused_cpus", .idle_share = 0.5}}};
  EXPECT_DOUBLE_EQ(row.gain_core_hours(), 8 - 4 * 0.75);
  EXPECT_DOUBLE_EQ(row.core_hours_lost(), row.gain_core_hours());
  EXPECT_EQ(row.main_cause()->kind, "unused_cpus");
}

TEST(RunRow, StepsThatFillTheirAllocationTogetherLeaveNoCpuUnused) {
  const auto step = [](double start) {
    return RunRow{.start = start,
                  .ended = "finished",
                  .job = "7",
                  .seconds = 100,
                  .allocated_cpus = 8,
                  .cores = 8,
                  .busy_cores = 4,
                  .useful_seconds = 400,
                  .causes = {{.kind = "unused_cpus", .idle_share = 0.5}}};
  };
  std::vector<RunRow> rows = {step(1000), step(1000), step(1100)};
  share_allocations(rows);
  EXPECT_THAT(rows, ElementsAre(testing::Field(&RunRow::cores, 4), testing::Field(&RunRow::cores, 4),
                                testing::Field(&RunRow::cores, 8)));
  EXPECT_EQ(rows[0].gain_core_hours(), 0);
  EXPECT_GT(rows[2].gain_core_hours(), 0);
}

}  // namespace
}  // namespace taushim
