// Simulated jobs of up to 1,024 ranks, in the shapes that two cores cannot run.
#include "tests/unit/simulated_verdicts.hpp"

namespace taushim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class JobShapes : public testing::TestWithParam<int> {
 protected:
  JobShapes() { job.noise = 0.02; }

  /// The verdict without a trace, which must have the same first finding as that with one.
  const Diagnosis& diagnose() {
    verdicts = verdicts_on(job);
    const auto first_kind = [&](const Diagnosis& diagnosis) {
      return diagnosis.findings.empty() ? "" : kinds_in(diagnosis, verdicts.summary)[0];
    };
    EXPECT_EQ(first_kind(verdicts.traced), first_kind(verdicts.by_default));
    return verdicts.by_default;
  }
  [[nodiscard]] std::vector<std::string> kinds() const {
    return kinds_in(verdicts.by_default, verdicts.summary);
  }
  FindingText first_words() {
    return text_of(verdicts.by_default.findings.at(0), verdicts.summary, verdicts.by_default.budget());
  }

  /// Rank 0 gives each task to the worker that has been free the longest.
  void farm(double preparing, double task) {
    for (int tasks = 8 * size; tasks > 0; --tasks) {
      int worker = 1;
      for (int rank = 2; rank < size; ++rank)
        worker = job.clock_of(rank) < job.clock_of(worker) ? rank : worker;
      job.pass(worker, 0, 30, 31, 64);
      job.spend_on(0, 12, preparing);
      job.pass(0, worker, 32, 33, 64);
      job.spend_on(worker, 10, task);
    }
  }

  /// Each of `members` has its own communicator, on which it meets in each step.
  void ensemble(int members, const std::function<double(int rank)>& work_of) {
    std::vector<std::uint32_t> communicators;
    communicators.reserve(members);
    for (int member = 0; member < members; ++member)
      communicators.push_back(job.communicator(member * size / members, size / members));
    for (int step = 0; step < 20; ++step) {
      job.spend(10, work_of);
      for (const std::uint32_t communicator : communicators) job.meet("MPI_Allreduce", 50, communicator);
    }
    job.meet("MPI_Allreduce", 60);
  }

  /// The first half of the ranks run `ocean`, and have their hosts to themselves.
  void coupled(double ocean_work, double air_work) {
    const auto is_ocean = [&](int rank) { return rank < size / 2; };
    const std::uint32_t ocean = job.communicator(0, size / 2), air = job.communicator(size / 2, size / 2);
    for (int rank = 0; rank < size; ++rank) job[rank].metadata["Script"] = is_ocean(rank) ? "ocean" : "air";
    for (int step = 0; step < 10; ++step) {
      job.spend(10, [&](int rank) { return is_ocean(rank) ? ocean_work : air_work; });
      job.meet("MPI_Allreduce", 50, ocean);
      job.meet("MPI_Allreduce", 51, air);
      job.meet("MPI_Allreduce", [&](int rank) { return is_ocean(rank) ? 60 : 61; });
    }
  }

  void steps(int count, const SimulatedJob::Seconds& work_of, std::uint32_t line = 50) {
    for (int step = 0; step < count; ++step) {
      job.spend(10, work_of);
      job.meet("MPI_Allreduce", line);
    }
  }

  const int size = GetParam();
  SimulatedJob job{size, SimulatedJob::Layer::none, static_cast<std::uint32_t>(size)};
  Verdicts verdicts;
};

INSTANTIATE_TEST_SUITE_P(Ranks, JobShapes, testing::Values(16, 1024), testing::PrintToStringParamName());

TEST_P(JobShapes, AnIdleManagerMattersOnlyInASmallJob) {
  farm(1e-6, 0.5);
  const Diagnosis& diagnosis = diagnose();
  ASSERT_EQ(diagnosis.groups.all.size(), 2U);
  EXPECT_EQ(kinds(), std::vector<std::string>(size < 20 ? 1 : 0, "idle_ranks"));
  if (size < 20) {
    EXPECT_NEAR(diagnosis.findings.at(0).gain_limit, job.seconds() / size, 0.1 * job.seconds() / size);
  }
}

TEST_P(JobShapes, WorkersWaitForABusyManager) {
  farm(1.0 / size, 0.25);
  EXPECT_EQ(diagnose().findings.at(0).late_rank, 0);
  EXPECT_THAT(kinds(), ElementsAre("manager_bottleneck"));
  EXPECT_THAT(first_words().text, HasSubstr("app.f90:12"));
}

TEST_P(JobShapes, AWavefrontsFillAndDrainAreNotPromised) {
  const int side = static_cast<int>(std::lround(std::sqrt(size)));
  for (int block = 0; block < 12; ++block) {
    for (int rank = 0; rank < size; ++rank) {
      job.spend_on(rank, 10, 0.05);
      if (rank % side != side - 1) job.pass(rank, rank + 1, 30, 31, 1024);
      if (rank + side < size) job.pass(rank, rank + side, 32, 33, 1024);
    }
    if (block % 4 == 3) job.meet("MPI_Allreduce", 50);
  }
  EXPECT_EQ(diagnose().findings.at(0).gain, std::nullopt);
  EXPECT_THAT(kinds(), ElementsAre("late_sender"));
  EXPECT_THAT(first_words().text, HasSubstr("in a chain"));
  EXPECT_EQ(verdicts.traced.findings.at(0).late_rank, 0);
}

TEST_P(JobShapes, TheSlowerOfTwoCoupledProgramsIsNoSlowHost) {
  coupled(0.3, 0.1);
  EXPECT_EQ(diagnose().findings.at(0).remedy, Remedy::launch);
  EXPECT_THAT(kinds(), ElementsAre("imbalance"));
  EXPECT_THAT(first_words().next_step,
              HasSubstr(fmt::format("Give ocean a larger share of the ranks. By its work, that is about {} ",
                                    size * 3 / 4)));
}

TEST_P(JobShapes, BalancedCoupledProgramsGetNoFinding) {
  coupled(0.2, 0.2);
  EXPECT_EQ(diagnose().groups.all.size(), 2U);
  EXPECT_THAT(kinds(), testing::IsEmpty());
}

TEST_P(JobShapes, AMemberOfAnEnsembleIsComparedWithItself) {
  ensemble(4, [&](int rank) { return rank < size / 4 ? 0.2 : 0.1; });
  EXPECT_EQ(diagnose().groups.all.size(), 4U);
  EXPECT_THAT(kinds(), ElementsAre("imbalance"));
  EXPECT_THAT(first_words().text, HasSubstr("for part 1 of app"));
}

TEST_P(JobShapes, ALateRankInOneMemberIsFound) {
  ensemble(4, [&](int rank) { return rank == size - 2 ? 0.3 : 0.1; });
  EXPECT_EQ(diagnose().findings.at(0).late_rank, size - 2);
  EXPECT_THAT(kinds(), testing::Each("imbalance"));
}

TEST_P(JobShapes, ASetUpPhaseIsSerialAndDated) {
  job.spend_on(0, 12, 4);
  job.meet("MPI_Allreduce", 40);
  steps(20, [](int) { return 0.2; });
  const Diagnosis& diagnosis = diagnose();
  EXPECT_THAT(kinds(), ElementsAre("serial_phase"));
  const Finding& finding = diagnosis.findings.at(0);
  EXPECT_EQ(finding.site.place.line, 12U);
  EXPECT_EQ(finding.dates.began, std::nullopt);
  EXPECT_NEAR(finding.dates.ended.value_or(0), 4, 0.3);
  EXPECT_NEAR(finding.gain_limit, 4, 0.3);
  EXPECT_THAT(diagnosis.phases, ElementsAre(testing::Field(&Phase::name, "rank 0 works alone"),
                                            testing::Field(&Phase::name, "computing")));
}

TEST_P(JobShapes, TwoUnevenPhasesThatCancelAreTwoFindings) {
  for (int step = 0; step < 10; ++step) {
    steps(
        1, [](int rank) { return rank % 2 == 0 ? 0.3 : 0.1; }, 50);
    steps(
        1, [](int rank) { return rank % 2 == 1 ? 0.25 : 0.1; }, 51);
  }
  const Diagnosis& diagnosis = diagnose();
  ASSERT_THAT(kinds(), ElementsAre("imbalance", "imbalance"));
  for (const int phase : {0, 1}) {
    EXPECT_EQ(diagnosis.findings[phase].site.place.line, 50U + phase);
    EXPECT_EQ(diagnosis.findings[phase].late_rank.value_or(-1) % 2, phase);
  }
}

TEST_P(JobShapes, CoresOfVaryingSpeedAreNoReasonToChangeAnything) {
  job.do_speeds_vary = true;
  steps(size < 20 ? 400 : 60, [](int) { return 0.1; });
  EXPECT_EQ(diagnose().findings.at(0).remedy, std::nullopt);
  EXPECT_THAT(kinds(), ElementsAre("uneven_speed"));
}

TEST_P(JobShapes, MoreWorkShowsThroughVaryingSpeeds) {
  job.do_speeds_vary = true;
  steps(30, [](int rank) { return rank == 5 ? 0.4 : 0.1; });
  EXPECT_EQ(diagnose().findings.at(0).late_rank, 5);
  EXPECT_EQ(kinds().at(0), "imbalance");
}

TEST(VaryingSpeeds, SeldomLeadToAdviceInShortRunsOfAFewRanks) {
  int advised = 0;
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    SimulatedJob job(2 + static_cast<int>(seed % 3), SimulatedJob::Layer::none, seed);
    job.noise = 0.03;
    job.do_speeds_vary = true;
    for (std::uint32_t step = 0; step < 50 + seed; ++step) {
      job.spend(10, [](int) { return 0.03; });
      job.spend(11, [](int) { return 0.01; });
      job.meet("MPI_Allreduce", 50);
    }
    advised += std::ranges::any_of(verdicts_on(job).by_default.findings,
                                   [](const Finding& finding) { return finding.remedy.has_value(); })
                   ? 1
                   : 0;
  }
  EXPECT_LE(advised, 2);
}

}  // namespace
}  // namespace taushim
