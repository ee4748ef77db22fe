#include <gmock/gmock.h>

#include "tests/unit/made_up_job.hpp"
#include "tools/analysis/store/job_cost.hpp"
#include "tools/render/findings/finding_text.hpp"
#include "tools/render/report_formats.hpp"

namespace taushim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> findings_in(const MadeUpJob& job) {
  std::vector<std::string> lines;
  const Report report = job.report();
  for (const Finding& finding : report.diagnosis.findings) {
    const FindingText words = text_of(finding, report.survey.summary, report.diagnosis.budget());
    lines.push_back(fmt::format("{} {:.2f}: {}", words.kind, finding.seconds, words.text));
  }
  return lines;
}

FindingText first_finding(const Report& report) {
  return text_of(report.diagnosis.findings.at(0), report.survey.summary, report.diagnosis.budget());
}

std::string verdict_text(const Report& report) {
  return verdict_text(report.diagnosis, report.survey.summary);
}

void set_metric(RankData& rank, const Metric& metric, double value) {
  rank.recorded_metrics[std::string(metric.name)] = metric.with(value);
}

void give_messages(SiteData& site, format::Channel channel, std::uint64_t bytes) {
  site.sizes[channel].bytes = {site.calls, site.calls * bytes, bytes, bytes};
}

void sample_all_of(MadeUpJob& job, int rank) {
  job[rank].sample_seconds = 0.01;
  job[rank].samples = {{.count = 1000, .frames = {job.address(rank, 5, "smooth")}}};
}

MadeUpJob job_with_a_slow_rank() {
  MadeUpJob job(4, 10);
  for (int rank = 0; rank < 4; ++rank) job.call(rank, "MPI_Allreduce", 88, rank == 3 ? 0.1 : 5.05);
  return job;
}

TEST(Findings, ImbalanceIsEstimatedFromTheProfile) {
  EXPECT_THAT(findings_in(job_with_a_slow_rank()),
              ElementsAre("imbalance 14.85: Ranks 0-2 wait in MPI_Allreduce at a.c:88 for rank 3, which "
                          "computes 2.0 times as long. That takes about 37% of all ranks' time."));
  const Report report = job_with_a_slow_rank().report();
  EXPECT_TRUE(report.waits.is_estimate);
  EXPECT_EQ(first_finding(report).gain, "about 3.71 s of the run's 10.0 s");
  EXPECT_EQ(budget_text(report.diagnosis.budget()),
            "61.9% computing, 37.1% waiting for other ranks, 1.0% transfer");
  ASSERT_EQ(report.waits.waits.size(), 3U);
  for (const Wait& wait : report.waits.waits) EXPECT_NEAR(wait.seconds, 4.95, 1e-6);
}

TEST(Findings, TheJobsOwnLauncherIsToldFromAStranger) {
  for (const auto& [launcher_seconds, culprit] :
       {std::pair(3.0, "the job's own launcher"), std::pair(0.1, "something outside the job")}) {
    MadeUpJob job(1, 10);
    job.call(0, "MPI_Barrier", 88, 0.1);
    set_metric(job[0], metrics::kCpuWaitSeconds, 4);
    set_metric(job[0], metrics::kLauncherCpuSeconds, launcher_seconds);
    EXPECT_THAT(findings_in(job), ElementsAre(HasSubstr(culprit)));
  }
}

TEST(Findings, AStrangerIsBlamedOnlyForCpuTimeThatTheJobLeftOver) {
  for (const auto& [cpu_seconds, culprit] :
       {std::pair(9.9, "a thread of the job"), std::pair(6.0, "something outside the job")}) {
    MadeUpJob job(1, 10);
    job.call(0, "MPI_Barrier", 88, 0.1);
    job[0].cpus = "3";
    set_metric(job[0], metrics::kCpuWaitSeconds, 4);
    set_metric(job[0], metrics::kCpuSeconds, cpu_seconds);
    EXPECT_THAT(findings_in(job), ElementsAre(HasSubstr(culprit)));
  }
}

TEST(Findings, RanksThatAreAsSlowShareTheBlame) {
  MadeUpJob job(8, 10);
  for (int rank = 0; rank < 8; ++rank) job.call(rank, "MPI_Barrier", 88, rank < 6 ? 5 : 0.1 * (rank - 6));
  EXPECT_THAT(findings_in(job),
              ElementsAre(HasSubstr("for ranks 6-7, of which rank 6 computes 2.0 times as long. ")));
}

TEST(Findings, SamplesNameWhatTheSlowRankDoes) {
  MadeUpJob job = job_with_a_slow_rank();
  for (int rank = 0; rank < 4; ++rank) {
    job[rank].sample_seconds = 0.01;
    job[rank].samples = {{.count = 400, .frames = {job.address(rank, 5, "smooth")}},
                         {.count = rank == 3 ? 590U : 95U, .frames = {job.address(rank, 9, "refine")}},
                         {.site = 1, .count = 500, .frames = {job.address(rank, 88)}}};
  }
  const Report report = job.report();
  EXPECT_THAT(first_finding(report).evidence, HasSubstr("in refine for 5.90 s, and the others for 950 ms"));
  EXPECT_THAT(first_finding(report).text, HasSubstr("mostly in refine (a.c:9)"));
  EXPECT_THAT(
      report.survey.samples.functions(),
      ElementsAre(testing::Pair("refine", testing::DoubleNear(8.75, 1e-9)), testing::Pair("smooth", 16)));
}

TEST(Findings, ATaskOfOneRankIsNotCuredByDividingTheDomainAnew) {
  for (const bool is_shared : {false, true}) {
    MadeUpJob job = job_with_a_slow_rank();
    for (int rank = 0; rank < 4; ++rank) {
      job[rank].sample_seconds = 0.01;
      job[rank].samples = {{.count = 495, .frames = {job.address(rank, 5, "smooth")}}};
      if (rank == 3 || is_shared)
        job[rank].samples.push_back(
            {.count = rank == 3 ? 495U : 9U, .frames = {job.address(rank, 9, "plot")}});
    }
    EXPECT_EQ(first_finding(job.report()).next_step.starts_with("The others do not run plot"), !is_shared);
  }
}

TEST(Findings, PageFaultsGetTheAdviceThatFitsHowOftenEachPageIsNew) {
  for (const auto& [faults, advice] : {std::pair(1e6, "hugetlb"), std::pair(9e6, "MALLOC_TRIM_THRESHOLD_")}) {
    MadeUpJob job(1, 10);
    job.call(0, "MPI_Barrier", 88, 0.1);
    sample_all_of(job, 0);
    job[0].kernel_times = {{.cause = format::KernelCause::page_faults, .seconds = 4}};
    set_metric(job[0], metrics::kPageFaults, faults);
    set_metric(job[0], metrics::kPeakMemoryBytes, 4e9);
    EXPECT_THAT(first_finding(job.report()).next_step, HasSubstr(advice));
  }
}

TEST(Findings, KernelTimeOfUnknownCallsIsOnlyPossible) {
  for (const auto& [call, confidence] :
       {std::pair("", Confidence::possible), std::pair("getppid", Confidence::measured)}) {
    MadeUpJob job(1, 10);
    job.call(0, "MPI_Barrier", 88, 0.1);
    sample_all_of(job, 0);
    job[0].kernel_times = {{.cause = format::KernelCause::system_call, .system_call = call, .seconds = 4}};
    EXPECT_EQ(job.report().diagnosis.findings.at(0).confidence, confidence);
  }
}

TEST(Findings, UnevenPhasesThatCancelAreToldApartWithoutStretches) {
  MadeUpJob job(2, 10);
  for (int rank = 0; rank < 2; ++rank) {
    job.call(rank, "MPI_Barrier", 10, rank == 0 ? 3 : 0.001);
    job.call(rank, "MPI_Barrier", 20, rank == 1 ? 2.9 : 0.001);
  }
  EXPECT_THAT(findings_in(job),
              ElementsAre(HasSubstr("imbalance 3.00: Rank 0 waits in MPI_Barrier at a.c:10 for rank 1"),
                          HasSubstr("imbalance 2.90: Rank 1 waits in MPI_Barrier at a.c:20 for rank 0")));
}

// As in TAU's profiles, which have neither stretches nor samples.
TEST(Findings, ARankThatEndsLateOnAHostOfItsOwnIsASerialPhase) {
  MadeUpJob job(4, 6);
  job[0].measured = MadeUpJob::ticks(10);
  for (int rank = 0; rank < 4; ++rank) {
    job[rank].metadata = {{"Hostname", fmt::format("node{}", rank)},
                          {"CPU MHz", rank == 0 ? "1200" : "3000"}};
    job.call(rank, "MPI_Allreduce", 10, 0.1, 1000);
  }
  EXPECT_THAT(
      findings_in(job),
      ElementsAre(HasSubstr("serial_phase 12.00: Rank 0 works alone, while ranks 1-3 wait in MPI_Finalize")));
}

TEST(Findings, ALoneRankCanWaitOnlyForAnotherJob) {
  MadeUpJob job(1, 260);
  job.call(0, "MPI_Probe", 10, 254, 1);
  job.call(0, "MPI_Comm_spawn", 9, 1, 1);
  EXPECT_THAT(findings_in(job),
              ElementsAre(HasSubstr("Rank 0 waits in MPI_Probe at a.c:10 for another job")));
}

TEST(Findings, AdviceIsSpeltForTheLauncherAndTheBatchSystem) {
  const auto advice = [](const Metadata& pairs, double cpu_wait = 0) {
    MadeUpJob job(2, 10);
    for (int rank = 0; rank < 2; ++rank) {
      job[rank].metadata = pairs;
      job[rank].metadata["Hostname"] = "a";
      set_metric(job[rank], metrics::kCpuWaitSeconds, cpu_wait);
      give_messages(job.call(rank, "MPI_Sendrecv", 10, 1, 100'000), format::Channel::message_sent, 4096);
    }
    const Report report = job.report();
    return report.diagnosis.findings.empty() ? "none" : first_finding(report).next_step;
  };
  EXPECT_THAT(advice({{"Allocated CPUs", "8"}, {"Launcher", "srun"}}),
              HasSubstr("Run with srun -n 8, or ask for only 2 cores"));
  EXPECT_THAT(advice({{"Allocated CPUs", "8"}, {"Launcher", "Hydra"}}), HasSubstr("mpiexec -n 8"));
  EXPECT_EQ(
      advice({{"Allocated CPUs", "4"}, {"CPU Topology", "1 socket x 2 cores x 2 threads, 1 NUMA node"}}),
      "none");
  EXPECT_EQ(advice({{"Allocated CPUs", "8"}, {"Allocated GPUs", "2"}}), "none");
  EXPECT_THAT(advice({{"Batch System", "Slurm"}}, 4), HasSubstr("sbatch --exclusive"));
  EXPECT_THAT(advice({{"Batch System", "LSF"}}, 4), HasSubstr("bsub -x"));
  EXPECT_THAT(advice({{"MPI Transport", "TCP"}, {"UCX_TLS", "tcp"}}), HasSubstr("Run without UCX_TLS=tcp"));
}

TEST(Findings, OtherStepsMayUseTheCoresThatAStepDidNotTake) {
  for (const bool takes_all : {false, true}) {
    MadeUpJob job(2, 10);
    for (int rank = 0; rank < 2; ++rank) {
      job[rank].metadata = {{"Allocated CPUs", "8"}, {"Step CPUs", takes_all ? "8" : "2"}};
      job.call(rank, "MPI_Barrier", 10, 0.01);
    }
    const Report report = job.report();
    const Finding& finding = report.diagnosis.findings.at(0);
    EXPECT_EQ(finding.confidence, takes_all ? Confidence::likely : Confidence::possible);
    EXPECT_THAT(first_finding(report).text, HasSubstr(takes_all ? "2 of the 8 cores" : "Other steps may"));
    // The store knows the other steps, so it starts from the whole loss.
    EXPECT_EQ(gain_of(finding).idle_share, 0.75);
  }
}

TEST(Findings, AThreadThatMayComputeIsAListenerOnlyIfItIsLongInMpi) {
  const auto is_listener = [](double seconds_in_mpi, int compute_threads) {
    MadeUpJob job(1, 10);
    job[0].threads.resize(2);
    job.call(0, "MPI_Recv", 10, seconds_in_mpi).thread = 1;
    set_metric(job[0], metrics::kMainBusySeconds, 9.9);
    set_metric(job[0], metrics::kComputeThreads, compute_threads);
    job[0].find_listeners();
    return job[0].threads[1].is_listener;
  };
  EXPECT_FALSE(is_listener(0.5, 1));
  EXPECT_TRUE(is_listener(2, 1));
  EXPECT_FALSE(is_listener(2, 2));
  EXPECT_TRUE(is_listener(6, 2));
}

TEST(Findings, TcpBetweenHostsIsAFaultOnlyWhereTheyHaveAFabric) {
  for (const bool has_fabric : {false, true}) {
    MadeUpJob job(2, 10);
    for (int rank = 0; rank < 2; ++rank) {
      job[rank].metadata = {{"Hostname", std::to_string(rank)}, {"MPI Transport", "TCP"}};
      if (has_fabric) job[rank].metadata["Fabric Devices"] = "mlx5_0";
      give_messages(job.call(rank, "MPI_Sendrecv", 10, 1, 100'000), format::Channel::message_sent, 4096);
    }
    EXPECT_THAT(findings_in(job), testing::AllOf(testing::SizeIs(has_fabric ? 1 : 0),
                                                 testing::Each(HasSubstr("faster fabric (mlx5_0)"))));
  }
}

TEST(Findings, NoneIsMadeForAGainOfUnderTwoPercent) {
  // Rank 0 would finish no sooner, and it does not wait.
  MadeUpJob job(2, 10);
  set_metric(job[1], metrics::kIoSeconds, 3);
  for (int rank = 0; rank < 2; ++rank) job.call(rank, "MPI_Barrier", 10, 0.001);
  const Report report = job.report();
  EXPECT_THAT(report.diagnosis.findings, IsEmpty());
  EXPECT_NEAR(report.diagnosis.unexplained.total(), 3, 0.01);
  EXPECT_THAT(verdict_text(report), HasSubstr("15% of the time is unexplained"));
}

TEST(Findings, ImbalanceSpreadOverManySitesIsOneFinding) {
  MadeUpJob job(2, 10);
  for (std::uint32_t line = 1; line <= 20; ++line) job.call(0, "MPI_Recv", line, line == 7 ? 0.4 : 0.2);
  EXPECT_THAT(
      findings_in(job),
      ElementsAre(HasSubstr("4.20: Rank 0 waits in MPI_Recv at a.c:7 and 19 other sites for rank 1")));
}

TEST(Findings, TransferIsNotTakenForWaiting) {
  MadeUpJob job(2, 10);
  give_messages(job.call(0, "MPI_Recv", 10, 4), format::Channel::message_received, 1 << 30);
  give_messages(job.call(1, "MPI_Send", 20, 3.9), format::Channel::message_sent, 1 << 30);
  EXPECT_THAT(findings_in(job),
              ElementsAre("communication 7.80: Ranks 0-1 spend time communicating, most of all in MPI_Recv "
                          "at a.c:10. That takes about 39% of all ranks' time."));
}

TEST(Findings, ARootThatSendsLittleForLongIsWaiting) {
  MadeUpJob job(4, 10);
  for (int rank = 0; rank < 4; ++rank)
    give_messages(job.call(rank, "MPI_Bcast", 10, 3, 1000), format::Channel::bulk_sent, 4096);
  const Budget budget = job.report().diagnosis.budget();
  EXPECT_NEAR(budget.waiting, 12, 0.2);
}

TEST(Findings, AChainOfReceivesIsBlamedOnItsHead) {
  MadeUpJob job(4, 8);
  for (int rank = 0; rank < 4; ++rank) {
    if (rank != 0)
      give_messages(job.call(rank, "MPI_Recv", 10, 2 * rank), format::Channel::message_received, 8);
    if (rank != 3) job.call(rank, "MPI_Send", 11, 0).sent_to[rank + 1].add(8);
    job.call(rank, "MPI_Barrier", 12, 2 * (3 - rank));
  }
  EXPECT_THAT(
      findings_in(job),
      ElementsAre(HasSubstr("late_sender 24.00: Ranks 1-3 wait in each step in MPI_Recv at a.c:10 for "
                            "one another, in a chain that begins at rank 0")));
}

TEST(Findings, SayWhenTheyBegan) {
  MadeUpJob job(2, 8);
  job.call(0, "MPI_Barrier", 10, 3);
  job.call(1, "MPI_Barrier", 10, 0);
  for (int second = 0; second < 8; ++second)
    job[0].intervals.push_back({MadeUpJob::ticks(second),
                                MadeUpJob::ticks(second + 1),
                                {{"mpi_seconds", metrics::kMpiSeconds.with(second < 4 ? 0 : 0.75)}}});
  EXPECT_EQ(job.report().diagnosis.findings.at(0).dates.began, 4);
  for (IntervalData& interval : job[0].intervals) interval.metrics["mpi_seconds"].value = 0.375;
  EXPECT_EQ(job.report().diagnosis.findings.at(0).dates.began, std::nullopt);
}

TEST(Findings, OnlyMemoryThatRisesToTheEndIsGrowing) {
  const auto findings_with = [](const std::function<double(int)>& megabytes_at) {
    MadeUpJob job(1, 20);
    job.call(0, "MPI_Barrier", 1, 0);
    for (int second = 1; second <= 20; ++second)
      job[0].intervals.push_back(
          {MadeUpJob::ticks(second - 1),
           MadeUpJob::ticks(second),
           {{"memory_bytes", metrics::kMemoryBytes.with(1e6 * megabytes_at(second))}}});
    set_metric(job[0], metrics::kPeakMemoryBytes, 1e6 * megabytes_at(20));
    set_metric(job[0], metrics::kMemoryLimitBytes, 1 << 30);
    return findings_in(job);
  };
  EXPECT_THAT(findings_with([](int second) { return 100 + 20 * second; }),
              ElementsAre("memory_growth 0.00: The memory of rank 0 grows steadily to the end of the run. At "
                          "this rate the limit of 1.00 GiB is reached in 28.7 s."));
  EXPECT_THAT(findings_with([](int second) { return 100 + 40 * std::min(second, 12); }), IsEmpty());
  EXPECT_THAT(findings_with([](int second) { return second < 15 ? 100 : 900; }), IsEmpty());
  EXPECT_THAT(findings_with([](int second) { return second < 3 ? 10 : 500 + second; }), IsEmpty());
  EXPECT_THAT(findings_with([](int second) { return 900 + 8 * second; }), IsEmpty());
}

TEST(Findings, ThreadsThatOutnumberTheCpusGainOnlyTheirSpinning) {
  MadeUpJob job(1, 10);
  job[0].metadata = {{"Hostname", "a"}};
  job[0].cpus = "0";
  for (const auto& [metric, value] : {std::pair(&metrics::kComputeThreads, 4.0),
                                      {&metrics::kCpuWaitSeconds, 7.5},
                                      {&metrics::kThreadCpuWaitSeconds, 30},
                                      {&metrics::kThreadWorkSeconds, 8},
                                      {&metrics::kHostCpus, 1}})
    set_metric(job[0], *metric, value);
  EXPECT_THAT(findings_in(job), ElementsAre(HasSubstr("shared_cores 7.50")));
  EXPECT_THAT(first_finding(job.report()).next_step, HasSubstr("OMP_NUM_THREADS=1"));
  EXPECT_NEAR(job.report().diagnosis.findings.at(0).gain.value_or(0), 2, 1e-6);
  set_metric(job[0], metrics::kHostCpus, 4);
  EXPECT_NEAR(job.report().diagnosis.findings.at(0).gain.value_or(0), 7.5, 1e-6);
}

TEST(Findings, RanksThatFinishEarly) {
  MadeUpJob job(3, 6);
  job[1].measured = MadeUpJob::ticks(10);
  EXPECT_THAT(findings_in(job),
              ElementsAre("imbalance 8.00: Ranks 0,2 wait in MPI_Finalize for rank 1, which computes 1.7 "
                          "times as long. That takes 27% of all ranks' time."));
}

TEST(Findings, AFloodIsManyQuickTinyMessages) {
  const auto flood = [](std::uint64_t calls, std::uint64_t bytes) {
    MadeUpJob job(2, 10);
    for (int rank = 0; rank < 2; ++rank)
      give_messages(job.call(rank, "MPI_Send", 10, 1.5, calls), format::Channel::message_sent, bytes);
    return findings_in(job);
  };
  EXPECT_THAT(flood(1'000'000, 8),
              ElementsAre("tiny_messages 3.00: Ranks 0-1 spend time on a flood of messages of 8 B, in "
                          "MPI_Send at a.c:10. That takes 15% of all ranks' time."));
  EXPECT_THAT(flood(1'000'000, 65536), IsEmpty());
  EXPECT_THAT(flood(100, 8), testing::Each(testing::Not(HasSubstr("tiny"))));
}

TEST(Findings, ImbalanceInShortStepsIsNoFlood) {
  MadeUpJob job(2, 10);
  for (int rank = 0; rank < 2; ++rank) {
    give_messages(job.call(rank, "MPI_Allreduce", 10, rank == 0 ? 4.2 : 0.2, 200'000),
                  format::Channel::bulk_sent, 8);
  }
  EXPECT_THAT(findings_in(job), ElementsAre(HasSubstr("imbalance 4.00")));
}

TEST(Findings, PollingForABusierRankIsAnImbalance) {
  MadeUpJob job(2, 10);
  const auto poll = [&](int rank) { job.call(rank, "MPI_Test", 30, 8, 1'000'000).failed_polls = 750'000; };
  poll(1);
  EXPECT_THAT(findings_in(job),
              ElementsAre(HasSubstr("imbalance 6.00: Rank 1 waits in MPI_Test at a.c:30 for rank 0")));
  poll(0);
  EXPECT_THAT(findings_in(job).at(0), HasSubstr("polling 12.00: Ranks 0-1 spend time polling"));
}

TEST(Findings, SlowIoGetsTheAdviceThatFits) {
  const auto finding = [](const std::string& function, std::uint64_t bytes) {
    MadeUpJob job(1, 10);
    SiteData& site = job.call(0, function, 40, 4, 1024);
    if (bytes != 0) give_messages(site, format::Channel::bulk_sent, bytes);
    return first_finding(job.report());
  };
  EXPECT_EQ(
      finding("MPI_File_write_at", 4096).text,
      "Rank 0 spends time on file I/O, in MPI_File_write_at at a.c:40. That takes 40% of all ranks' time.");
  EXPECT_THAT(finding("MPI_File_write_at", 4096).evidence,
              HasSubstr("4.00 MiB in pieces of 4.00 KiB at 1.00 MiB/s"));
  EXPECT_THAT(finding("MPI_File_write_at", 4096).next_step, HasSubstr("collective"));
  EXPECT_THAT(finding("MPI_File_write_all", 1 << 24).next_step, HasSubstr("stripe"));
  EXPECT_THAT(finding("MPI_File_sync", 0).next_step, HasSubstr("less often"));
}

std::vector<std::string> findings_with_bindings(
    const std::vector<std::pair<std::string, std::string>>& bindings,
    const std::vector<int>& uncrowded = {}) {
  MadeUpJob job(static_cast<int>(bindings.size()), 12);
  int rank = 0;
  for (const auto& [host, cpus] : bindings)
    job[rank++].metadata = {{"Hostname", host}, {"CPUs Allowed List", cpus}};
  // A rank that has a CPU to itself is done in half the time.
  for (const int alone : uncrowded) job[alone].measured /= 2;
  return findings_in(job);
}

TEST(Findings, RanksShareCoresOnlyWhereTheyOutnumberThem) {
  EXPECT_THAT(findings_with_bindings({{"a", "0"}, {"a", "1"}, {"a", "1"}, {"b", "1"}}, {0, 3}),
              ElementsAre("shared_cores 24.00: Ranks 1-2 take turns on shared cores on a. That takes about "
                          "50% of all ranks' time."));
  EXPECT_THAT(findings_with_bindings({{"a", "0"}, {"a", "2"}, {"a", "0,2"}}),
              ElementsAre(HasSubstr("12.00: Ranks 0-2 take turns")));
  EXPECT_THAT(findings_with_bindings({{"a", "0-1,8"}, {"a", "0-1,8"}, {"a", "0-1,8"}, {"b", "0"}}),
              IsEmpty());
  EXPECT_THAT(findings_with_bindings({{"a", "x"}, {"a", "x"}, {"a", "0-99999999999"}, {"a", ""}}), IsEmpty());
}

TEST(Findings, AreAtMostFiveAndAnEasyRemedyCountsForMore) {
  MadeUpJob job(2, 100);
  for (int rank = 0; rank < 2; ++rank) {
    set_metric(job[rank], metrics::kIoSeconds, 6);
    set_metric(job[rank], metrics::kComputeThreads, 2);
    set_metric(job[rank], metrics::kThreadWorkSeconds, 58);
    job.call(rank, "MPI_File_sync", 1, 9);
    job.call(rank, "MPI_Test", 2, 14).failed_polls = 10;
    give_messages(job.call(rank, "MPI_Send", 3, 11, 10'000'000), format::Channel::message_sent, 8);
    give_messages(job.call(rank, "MPI_Alltoall", 4, 21), format::Channel::bulk_sent, 1 << 30);
  }
  EXPECT_THAT(findings_in(job), ElementsAre(HasSubstr("42.00"), HasSubstr("idle_threads 26.00"),
                                            HasSubstr("28.00"), HasSubstr("22.00"), HasSubstr("18.00")));
}

TEST(Findings, TheHottestFunctionHasTheTimeOfAllItsCallers) {
  MadeUpJob job(1, 10);
  job.call(0, "MPI_Allreduce", 10, 0.001);
  job[0].sample_seconds = 0.01;
  const Frame smooth = job.address(0, 5, "smooth");
  job[0].samples = {{.count = 400, .frames = {smooth}}};
  for (std::uint32_t caller = 1; caller <= 600; ++caller) {
    job[0].callers.push_back({0, job.address(0, 100 + caller, "step")});
    job[0].samples.push_back({.count = 1, .frames = {smooth}, .callers = caller});
  }
  EXPECT_THAT(verdict_text(job.report()), HasSubstr("with 100% in smooth (a.c:5)"));
}

TEST(Findings, OnlyAWholeRunOfSomeLengthIsCalledHealthy) {
  MadeUpJob job(2, 10);
  for (int rank = 0; rank < 2; ++rank) job.call(rank, "MPI_Allreduce", 10, 0.65 + 0.3 * rank);
  EXPECT_THAT(verdict_text(job.report()), HasSubstr("TAU_SAMPLING=1"));
  for (int rank = 0; rank < 2; ++rank) sample_all_of(job, rank);
  EXPECT_EQ(verdict_text(job.report()),
            "No findings: the run is healthy. 92% of the time is the program's own optimised computing, with "
            "92% in smooth (a.c:5). The algorithm was not judged.");
  job[1].finalized = false;
  EXPECT_THAT(verdict_text(job.report()), HasSubstr("incomplete"));
  MadeUpJob brief(1, 0.01);
  brief.call(0, "MPI_Allreduce", 10, 0.001);
  EXPECT_THAT(verdict_text(brief.report()), HasSubstr("too short"));
  EXPECT_THAT(MadeUpJob(2, 0).report().diagnosis.findings, IsEmpty());
}

TEST(Findings, WhatWasNotSeenIsNeverHealthy) {
  const auto verdict_with = [](const std::function<void(MadeUpJob&)>& change) {
    MadeUpJob job(1, 10);
    job.call(0, "MPI_Barrier", 1, 0.01);
    sample_all_of(job, 0);
    change(job);
    const Report report = job.report();
    EXPECT_EQ(report.diagnosis.verdict == Verdict::healthy,
              verdict_text(report).find("healthy") != std::string::npos);
    return verdict_text(report);
  };
  EXPECT_THAT(verdict_with([](MadeUpJob&) {}), HasSubstr("healthy"));
  EXPECT_THAT(verdict_with([](MadeUpJob& job) { job[0].sites.clear(); }),
              HasSubstr("No verdict: no MPI calls were seen"));
  EXPECT_THAT(verdict_with([](MadeUpJob& job) { job[0].sites[1].timer = "MPI_Comm_rank"; }),
              HasSubstr("No verdict: no MPI calls that communicate"));
  EXPECT_THAT(verdict_with([](MadeUpJob& job) { job[0].dropped = 3; }), HasSubstr("No verdict: 3 calls"));
  EXPECT_THAT(verdict_with([](MadeUpJob& job) { job[0].notes["it was dark"] = NoteKind::hides_calls; }),
              HasSubstr("No verdict: it was dark"));
  EXPECT_THAT(verdict_with([](MadeUpJob& job) { job.call(0, "MPI_Recv", 2, 30); }),
              HasSubstr("No verdict: the figures of 1 rank do not add up"));
}

TEST(Findings, WaitingForASuspendedRankIsNoImbalance) {
  MadeUpJob job = job_with_a_slow_rank();
  job[3].suspended = MadeUpJob::ticks(4);
  EXPECT_THAT(findings_in(job), IsEmpty());
  EXPECT_THAT(verdict_text(job.report()), HasSubstr("No verdict: rank 3 was suspended"));
  for (int rank = 0; rank < 3; ++rank) job[rank].suspended = MadeUpJob::ticks(3.8);
  EXPECT_THAT(findings_in(job), ElementsAre(HasSubstr("imbalance")));
}

TEST(Findings, ThreadsInMpiAtOnceShareTheRun) {
  MadeUpJob job(1, 10);
  job[0].threads.resize(3);
  for (std::uint32_t thread = 0; thread < 3; ++thread) job.call(0, "MPI_Recv", 1, 8).thread = thread;
  MemoryOutput out;
  write_text_report(out, job.report());
  EXPECT_THAT(out.take(),
              testing::AllOf(HasSubstr("100.0%    24.0 s"), HasSubstr("shares are of 24.0 s in all")));
}

}  // namespace
}  // namespace taushim
