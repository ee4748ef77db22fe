#include <algorithm>
#include <csignal>
#include <random>

#include "tests/unit/support.hpp"
#include "tools/render/text/hang_text.hpp"
#include "tools/render/text/status_text.hpp"

namespace taushim::status {
namespace {

using format::WaitTarget;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint64_t kWorldHandle = 100;
constexpr std::uint64_t kOtherHandle = 200;

constexpr Ticks at_second(double seconds) { return static_cast<Ticks>(seconds * 1e9); }

WaitTarget receive_from(int peer, int tag = 0, std::uint64_t on = kWorldHandle) {
  return {on, peer, tag, WaitTarget::What::receive};
}
WaitTarget send_to(int peer, int tag = 0) { return {kWorldHandle, peer, tag, WaitTarget::What::send}; }
WaitTarget collective(std::uint32_t number = 0) {
  return {kWorldHandle, 0, 0, WaitTarget::What::collective, number};
}

// Ranks on another node that started at second 1, were last heard of at second 100, and so far only compute.
class MadeUpJob {
 public:
  explicit MadeUpJob(int size) : ranks_(static_cast<std::size_t>(size)) {
    for (int number = 0; number < size; ++number) {
      RankData& rank = (*this)[number];
      rank = {.rank = number, .world_size = size, .process = {.beat_ms = 1000}};
      rank.threads.push_back({.start = at_second(1)});
      rank.metadata["MPI Thread Level"] = "MPI_THREAD_SINGLE";
      rank.communicators[0].facts = {
          .key = format::kWorldKey, .handle = kWorldHandle, .rank = number, .size = size};
      heard_of(number, 100);
    }
  }

  RankData& operator[](int rank) { return ranks_.at(static_cast<std::size_t>(rank)); }

  void heard_of(int rank, double second) {
    (*this)[rank].last_known = (*this)[rank].threads[0].end = at_second(second);
  }

  SiteData& add_site(int rank, std::string function) {
    auto& sites = (*this)[rank].sites;
    return sites[static_cast<std::uint32_t>(sites.size() + 1)] = {.timer = std::move(function), .calls = 1};
  }

  SiteData& block(int rank, std::string function, const std::vector<WaitTarget>& targets, double since = 10) {
    SiteData& site = add_site(rank, std::move(function));
    site.open_since = at_second(since);
    (*this)[rank].threads[0].waiting = {static_cast<std::uint32_t>((*this)[rank].sites.size()),
                                        static_cast<std::uint32_t>(targets.size()), targets};
    return site;
  }

  [[nodiscard]] JobState state(double now = 100, const JobState* earlier = nullptr) const {
    JobStateBuilder builder(static_cast<int>(ranks_.size()), now, earlier);
    for (const RankData& rank : ranks_) builder.add(rank);
    return builder.finish();
  }

  [[nodiscard]] Diagnosis diagnosis() const { return diagnose(state()); }
  [[nodiscard]] bool is_deadlocked() const { return diagnosis().has_deadlock(); }
  [[nodiscard]] std::vector<std::string> lines() const {
    return state_lines(state().ranks, diagnosis().collectives, true);
  }

 private:
  std::vector<RankData> ranks_;
};

MadeUpJob receiving_pair() {
  MadeUpJob job(2);
  job.block(0, "MPI_Recv", {receive_from(1)});
  job.block(1, "MPI_Recv", {receive_from(0)});
  return job;
}

TEST(Status, WaitsThatNeverOverlappedAreNoCycle) {
  MadeUpJob job = receiving_pair();
  EXPECT_TRUE(job.is_deadlocked());
  job.heard_of(0, 50);
  job[1].sites[1].open_since = at_second(49);
  EXPECT_THAT(job.diagnosis().cycles, IsEmpty());
}

TEST(Status, ALargeMessageGetsTimeToArrive) {
  MadeUpJob job = receiving_pair();
  job.add_site(0, "MPI_Isend").sent_to[1].add(std::uint64_t{1} << 30);
  EXPECT_EQ(doubt_text(job.diagnosis().cycles.at(0).doubt.value()),
            "1 message sent to rank 1 (1.00 GiB) may still be on the way");
  for (const int rank : {0, 1}) job.heard_of(rank, 200);
  EXPECT_THAT(hang_lines(JobStatus(job.state(200))),
              ElementsAre(HasSubstr("rank 0 last sent to it in MPI_Isend"),
                          "deadlock: ranks 0-1 have waited for each other for 190 s (0 -> 1 -> 0)"));
}

TEST(Status, AThirdRanksOldFileHidesNoTransfer) {
  MadeUpJob job = receiving_pair();
  job.add_site(0, "MPI_Isend").sent_to[1].add(std::uint64_t{1} << 30);
  job.add_site(1, "MPI_Recv").sizes[format::Channel::message_received].bytes.add(std::uint64_t{1} << 30);
  EXPECT_EQ(doubt_text(job.diagnosis().cycles.at(0).doubt.value()),
            "a message of up to 1.00 GiB may be on its way to rank 1");
}

TEST(Status, ASendThatHasItsReceiveIsATransfer) {
  for (const int tag : {4, WaitTarget::kAny, 5}) {
    MadeUpJob job(2);
    job.block(0, "MPI_Send", {send_to(1, 4)});
    job.block(1, "MPI_Recv", {receive_from(0, tag)});
    EXPECT_EQ(job.is_deadlocked(), tag == 5);
    job.add_site(1, "MPI_Irecv");
    EXPECT_FALSE(job.is_deadlocked());
  }
}

TEST(Status, AWaitForSeveralRequestsMayNeedAnyOneOfThem) {
  MadeUpJob job(3);
  job.block(0, "MPI_Waitall", {receive_from(1), receive_from(WaitTarget::kNobody), receive_from(2)});
  job.block(1, "MPI_Recv", {receive_from(0)});
  EXPECT_THAT(job.diagnosis().cycles, IsEmpty());
  EXPECT_THAT(job.diagnosis().waited_for, ElementsAre(2));
  job.block(2, "MPI_Recv", {receive_from(0)});
  EXPECT_TRUE(job.is_deadlocked());
  ++job[0].threads[0].waiting.count;
  EXPECT_FALSE(job.is_deadlocked());
  EXPECT_EQ(job.lines().at(3), "    and 1 more request");
}

TEST(Status, UnknownMembersMayHelp) {
  MadeUpJob job(3);
  job.block(0, "MPI_Recv", {receive_from(WaitTarget::kAny, 0, kOtherHandle)});
  job.block(1, "MPI_Recv", {receive_from(0)});
  EXPECT_THAT(job.lines().at(0), HasSubstr("on an unknown communicator"));
  for (const int size : {3, 2}) {
    for (const int rank : {0, 1})
      job[rank].communicators[1].facts = {.key = 77, .handle = kOtherHandle, .rank = 1 - rank, .size = size};
    EXPECT_EQ(job.is_deadlocked(), size == 2);
  }
}

TEST(Status, PeersOfAnIntercommunicatorAreOnItsOtherSide) {
  MadeUpJob job(2);
  for (const int rank : {0, 1}) {
    job[rank].communicators[1].facts = {.side = static_cast<std::uint32_t>(rank),
                                        .key = 77,
                                        .handle = kOtherHandle,
                                        .size = 1,
                                        .remote_size = 1};
    job.block(rank, "MPI_Recv", {receive_from(0, 0, kOtherHandle)});
  }
  EXPECT_THAT(job.diagnosis().cycles.at(0).path, ElementsAre(0, 1));
}

TEST(Status, ABroadcastMayNeedItsRootAlone) {
  for (const std::string function : {"MPI_Bcast", "MPI_Allreduce"}) {
    MadeUpJob job(3);
    job.block(1, function, {collective()});
    job.block(2, "MPI_Recv", {receive_from(1)});
    EXPECT_EQ(job.is_deadlocked(), function == "MPI_Allreduce");
    EXPECT_THAT(job.diagnosis().waited_for, ElementsAre(0));
  }
}

TEST(Status, ACollectiveThatAllHaveEnteredIsOnlySlow) {
  MadeUpJob job(3);
  job.block(0, "MPI_Allreduce", {collective()});
  job.block(1, "MPI_Allreduce_c", {collective()});
  job[2].communicators[0].facts.collectives = 1;
  job.block(2, "MPI_Barrier", {collective()});
  EXPECT_THAT(hang_lines(JobStatus(job.state())), IsEmpty());
}

TEST(Status, ABarrierThatAnotherRankHasPassedIsADeadlock) {
  for (const std::string function : {"MPI_Barrier", "MPI_Reduce"}) {
    MadeUpJob job(2);
    job.block(0, function, {collective()});
    job[1].communicators[0].facts.collectives = 1;
    job[1].finalized = true;
    job[1].finalize_begin = at_second(20);
    EXPECT_EQ(job.is_deadlocked(), function == "MPI_Barrier");
  }
}

TEST(Status, ANonblockingCollectiveWaitsForThoseThatHaveNotStartedIt) {
  MadeUpJob job(2);
  job[0].communicators[0].facts.collectives = (std::uint64_t{1} << 32) + 5;
  job.block(0, "MPI_Wait", {collective(4)});
  job.block(1, "MPI_Recv", {receive_from(0)});
  for (const std::uint64_t started : {3U, 4U}) {
    job[1].communicators[0].facts.collectives = (std::uint64_t{1} << 32) + started;
    EXPECT_EQ(job.is_deadlocked(), started == 3);
  }
}

TEST(Status, AThreadThatComputesMayHelp) {
  MadeUpJob job = receiving_pair();
  job[0].metadata["MPI Thread Level"] = "MPI_THREAD_MULTIPLE";
  job[0].process.application_threads = 1;
  EXPECT_TRUE(job.is_deadlocked());
  job[0].threads.push_back({.start = at_second(20), .end = at_second(30)});
  EXPECT_TRUE(job.is_deadlocked());
  job[0].threads[1].end = job[0].last_known;
  EXPECT_THAT(job.diagnosis().cycles, IsEmpty());
  EXPECT_EQ(job.lines().at(1), "rank 0, thread 1: computing for 80 s");
}

TEST(Status, CountsThatMoveShowPolling) {
  MadeUpJob job(1);
  SiteData& site = job.block(0, "MPI_Iprobe", {receive_from(0)}, 0);
  site.last_left = at_second(50);
  site.calls = site.failed_polls = 9;
  const JobState first = job.state();
  EXPECT_EQ(first.ranks[0].threads[0].activity, Activity::computing);
  site.calls = site.failed_polls = 10;
  EXPECT_EQ(job.state(101, &first).ranks[0].threads[0].activity, Activity::polling);
}

TEST(Status, ARankElsewhereIsJudgedByItsBeats) {
  MadeUpJob job(1);
  EXPECT_EQ(job.state(101).ranks[0].presence, Presence::running);
  EXPECT_EQ(job.state(110).ranks[0].presence, Presence::silent);
  const JobState late = job.state(1000), early = job.state(10);
  EXPECT_EQ(late.ranks[0].presence, Presence::gone);
  // Whichever way the clocks disagree, a second look settles it.
  EXPECT_EQ(job.state(12, &early).ranks[0].presence, Presence::silent);
  job.heard_of(0, 101);
  EXPECT_EQ(job.state(1002, &late).ranks[0].presence, Presence::running);
}

TEST(Status, AReusedProcessIdIsNotTheRank) {
  format::Process process = this_process();
  EXPECT_EQ(presence_here(process), Presence::running);
  ++process.started;
  EXPECT_EQ(presence_here(process), Presence::gone);
}

TEST(Status, ALargeRingFoldsIntoOneLine) {
  constexpr int kSize = 20000;
  MadeUpJob job(kSize);
  for (int rank = 0; rank < kSize; ++rank) job.block(rank, "MPI_Ssend", {send_to((rank + 1) % kSize, rank)});
  const JobState state = job.state();
  const Diagnosis diagnosis = diagnose(state);
  EXPECT_THAT(
      state_lines(state.ranks, diagnosis.collectives, true),
      ElementsAre("ranks 0-19999: MPI_Ssend for 90 s; send to own rank+1, various tags, on MPI_COMM_WORLD"));
  EXPECT_EQ(diagnosis.cycles.at(0).path.size(), std::size_t{kSize});
  EXPECT_THAT(hang_lines(JobStatus(state)), ElementsAre(HasSubstr("10 -> 11 -> ... -> 0)")));
}

TEST(Status, TheApplicationsTextStaysOnItsLine) {
  MadeUpJob job(1);
  SiteData& timer = job.add_site(0, "a\nb\x1b");
  timer.is_mpi = false;
  timer.open_since = at_second(2);
  EXPECT_THAT(job.lines(), ElementsAre("rank 0: computing in \"a\\nb\\x1b\" for 99 s"));
}

TEST(Status, MembersThatDisagreeOnTheSizeDeadlockAndOthersAreSlow) {
  for (const std::int32_t bytes : {8, 16}) {
    MadeUpJob job(2);
    job.block(0, "MPI_Allreduce", {{kWorldHandle, 0, 8 + 1, WaitTarget::What::collective}});
    job.block(1, "MPI_Allreduce", {{kWorldHandle, 0, bytes + 1, WaitTarget::What::collective}});
    const std::vector<std::string> lines = hang_lines(JobStatus(job.state()));
    EXPECT_EQ(job.is_deadlocked(), bytes == 16);
    if (bytes == 16) {
      EXPECT_THAT(lines.at(0), HasSubstr("of 16 bytes on rank 1 but MPI_Allreduce of 8 bytes on rank 0"));
    }
  }
}

TEST(Status, TheRootOfAGatherIsJudgedByWhatItReceives) {
  MadeUpJob job(2);
  // With MPI_IN_PLACE, the root's count to send means nothing.
  job.block(0, "MPI_Gather", {{kWorldHandle, 0 + 1, 0 + 1, WaitTarget::What::collective, 8 + 1}});
  job.block(1, "MPI_Gather", {{kWorldHandle, 0 + 1, 8 + 1, WaitTarget::What::collective, 0 + 1}});
  EXPECT_THAT(hang_lines(JobStatus(job.state())), IsEmpty());
}

TEST(Status, ARankThatHasLeftACollectiveStillShowsItsRoot) {
  MadeUpJob job(2);
  job.block(0, "MPI_Reduce", {{kWorldHandle, 0 + 1, 0, WaitTarget::What::collective}});
  job.block(1, "MPI_Reduce", {{kWorldHandle, 2 + 1, 0, WaitTarget::What::collective}}, 0);
  job[1].communicators[0].facts.collectives = 1;
  job[1].finalized = true;
  job[1].finalize_begin = at_second(20);
  const JobStatus status(job.state());
  EXPECT_EQ(status.ending.kind, Ending::Kind::deadlock);
  EXPECT_THAT(hang_lines(status).at(0), HasSubstr("root 0 on rank 0 but MPI_Reduce with root 2 on rank 1"));
}

// Rank 0 polls for rank 1, which waits for it.
Ending::Kind ending_of_polling(double seconds, double last_found, double computing_share) {
  MadeUpJob job(2);
  SiteData& polls = job.block(0, "MPI_Test", {receive_from(1)}, 0);
  job.block(1, "MPI_Recv", {receive_from(0)});
  for (const int rank : {0, 1}) job.heard_of(rank, seconds);
  polls.calls = polls.failed_polls = 1000;
  std::tie(polls.last_left, polls.last_found) = std::pair(at_second(seconds), at_second(last_found));
  job[0].intervals = {{at_second(seconds - 1),
                       at_second(seconds),
                       {{"compute_seconds", metrics::kComputeSeconds.with(computing_share)}}}};
  EXPECT_EQ(job.lines().at(0).find("without finding anything") != std::string::npos,
            seconds - last_found > 60);
  return JobStatus(job.state(seconds)).ending.kind;
}

TEST(Status, PollsThatFindNothingForMinutesAreStuckUnlessTheRankWorks) {
  EXPECT_EQ(ending_of_polling(300, 0, 0.1), Ending::Kind::stuck);
  EXPECT_EQ(ending_of_polling(100, 0, 0.1), Ending::Kind::running);
  EXPECT_EQ(ending_of_polling(300, 290, 0.1), Ending::Kind::running);
  EXPECT_EQ(ending_of_polling(300, 0, 0.9), Ending::Kind::running);
}

TEST(Status, ManyRanksFoldByTheirStacksAndTheOddOneStandsOut) {
  constexpr int kSize = 16384, kOdd = 777;
  MadeUpJob job(kSize);
  const auto steady = [](const std::string& function, int line) {
    return std::pair(Frame::interpreted("job.py", function, static_cast<std::uint32_t>(line)), at_second(1));
  };
  for (int rank = 0; rank < kSize; ++rank) {
    job[rank].stacks = {
        {.seen = at_second(100),
         .since = at_second(1),
         .frames = {steady(fmt::format("part{}", rank % 50), 30),
                    steady(rank == kOdd ? "refine" : "solve", 20 + rank % 7), steady("main", 5)}}};
  }
  EXPECT_THAT(
      job.lines(),
      ElementsAre("ranks 0-776,778-16383: computing for 99 s; in solve", "    stack: main (job.py:5) > solve",
                  "rank 777: computing for 99 s; in part27 (job.py:30)",
                  "    stack: main (job.py:5) > refine (job.py:20) > part27 (job.py:30)"));
}

TEST(Status, RanksThatDiedTogetherHaveNoFirst) {
  for (const double last_seen : {99.5, 97.0}) {
    MadeUpJob job(3);
    job.heard_of(1, last_seen);
    const Ending ending = JobStatus(job.state(1000)).ending;
    EXPECT_EQ(ending.kind, Ending::Kind::killed);
    EXPECT_EQ(ending.rank, last_seen < 98 ? std::optional(1) : std::nullopt);
  }
}

TEST(Status, AFaultThatTheProgramSurvivedIsNoCrash) {
  for (const double departed : {10.0, 99.9}) {
    MadeUpJob job(1);
    job[0].vitals = {
        .departed = at_second(departed), .departure = format::Departure::signal, .code = SIGSEGV};
    EXPECT_EQ(JobStatus(job.state(1000)).ending.kind,
              departed > 99 ? Ending::Kind::crashed : Ending::Kind::killed);
  }
}

// Against a plain simulation, in which a rank that can go on is taken to do whatever the others need.
TEST(Status, RandomJobsDeadlockWhenASimulationDoes) {
  constexpr int kComputes = -3, kInBarrier = -2;
  std::mt19937 random(6);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int deadlocks = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const int size = std::uniform_int_distribution(1, 7)(random);
    MadeUpJob job(size);
    std::map<int, int> blocked;
    for (int rank = 0; rank < size; ++rank) {
      const int peer = std::uniform_int_distribution(kComputes, size - 1)(random);
      if (peer == kComputes) continue;
      blocked[rank] = peer;
      job.block(rank, peer == kInBarrier ? "MPI_Barrier" : "MPI_Recv",
                {peer == kInBarrier ? collective() : receive_from(peer)});
    }
    for (int round = 0; round < size; ++round) {
      const auto before = blocked;
      std::erase_if(blocked, [&](auto& entry) {
        if (entry.second == WaitTarget::kAny) return std::ssize(before) < size;
        if (entry.second != kInBarrier) return !before.contains(entry.second);
        return std::all_of(before.begin(), before.end(),
                           [&](auto& other) { return other.second == kInBarrier; });
      });
    }
    const Diagnosis diagnosis = job.diagnosis();
    ASSERT_EQ(diagnosis.has_deadlock(), !blocked.empty()) << "trial " << trial;
    for (const Cycle& cycle : diagnosis.cycles) {
      for (const int rank : cycle.ranks) ASSERT_TRUE(blocked.contains(rank)) << "trial " << trial;
    }
    deadlocks += blocked.empty() ? 0 : 1;
  }
  EXPECT_THAT(deadlocks, testing::AllOf(testing::Gt(100), testing::Lt(900)));
}

}  // namespace
}  // namespace taushim::status
