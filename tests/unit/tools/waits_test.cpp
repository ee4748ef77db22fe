#include <gmock/gmock.h>

#include <random>

#include "tools/analysis/verdict/traced.hpp"
#include "tools/analysis/waits/history.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using trace::Event;
using Step = trace::Kind;

constexpr trace::Nanoseconds kMillisecond = 1'000'000;

class ScriptCursor final : public trace::Cursor {
 public:
  explicit ScriptCursor(const std::vector<Event>& events) : events_(&events) {}
  bool next(Event& event) override {
    if (next_ == events_->size()) return false;
    event = (*events_)[next_++];
    return true;
  }
  [[nodiscard]] std::unique_ptr<Cursor> clone() const override {
    return std::make_unique<ScriptCursor>(*this);
  }

 private:
  const std::vector<Event>* events_;
  std::size_t next_ = 0;
};

Event sends(int to, std::uint64_t request = 0) {
  return {.kind = Step::send, .peer = to, .communicator = 1, .request = request};
}
Event posts(int from, std::uint64_t request) {
  return {.kind = Step::receive_posted, .peer = from, .communicator = 1, .request = request};
}
Event receives(int from, std::uint64_t request = 0) {
  return {.kind = Step::receive, .peer = from, .communicator = 1, .request = request};
}
Event completes(std::uint64_t request) { return {.kind = Step::completed, .request = request}; }
Event joins(int root = trace::kNoRank, std::uint64_t request = 0) {
  return {.kind = Step::collective_begin, .peer = root, .communicator = 1, .request = request};
}

// Times are in milliseconds. A call's site is its function and the line that the script gives it.
class Script {
 public:
  explicit Script(int ranks) : events_(ranks) {
    trace_.communicators.push_back({format::kWorldKey, {{0, 1, ranks}}, {}});
    for (int rank = 0; rank < ranks; ++rank) {
      trace_.processes[rank];
      trace_.locations.push_back({.rank = rank, .events = std::make_unique<ScriptCursor>(events_[rank])});
      call(rank, "MPI_Init", 1, 0, 0);
    }
  }

  void call(int rank, const std::string& function, std::uint32_t line, std::uint64_t begin, std::uint64_t end,
            const std::vector<Event>& details = {}) {
    const trace::Site site{function, "MPI", true, {"f", "a.c", line}};
    auto known = std::find(trace_.sites.begin(), trace_.sites.end(), site);
    if (known == trace_.sites.end()) known = trace_.sites.insert(known, site);
    const auto add = [&, id = static_cast<std::uint32_t>(known - trace_.sites.begin())](Event event,
                                                                                        std::uint64_t time) {
      event.at = {.site = id, .time = time * kMillisecond};
      events_[rank].push_back(event);
    };
    add({.kind = Step::enter}, begin);
    for (const Event& detail : details)
      add(detail, detail.kind == Step::receive || detail.kind == Step::completed ? end : begin);
    add({.kind = Step::leave}, end);
  }

  void cut_short(int rank, std::uint64_t end) {
    trace_.locations[rank].truncated = true;
    trace_.locations[rank].end = end * kMillisecond;
  }

  [[nodiscard]] double coverage() const {
    TeamOfOne team;
    return extent_of(trace_, team).coverage;
  }
  std::vector<Wait> raw_waits() { return traced_waits(trace_, index_).waits; }

  std::vector<CriticalStep> critical_path() { return traced_waits(trace_, index_).critical_path; }

  std::vector<std::string> waits() {
    std::vector<std::string> lines;
    for (const Wait& wait : raw_waits()) {
      lines.push_back(fmt::format("{}: {} at {} waits {:g} for {} {}", name_of(wait.kind), wait.rank,
                                  index_.site(wait.site).place.line, wait.seconds * 1e3, wait.late_rank,
                                  describe(wait.cause, index_)));
    }
    return lines;
  }

 private:
  std::vector<std::vector<Event>> events_;
  trace::Trace trace_;
  SiteIndex index_;
};

TEST(Waits, ALateSenderCostsUntilItsSendBegins) {
  Script script(2);
  script.call(0, "MPI_Recv", 10, 20, 105, {receives(1)});
  script.call(1, "MPI_Comm_rank", 19, 5, 6);
  script.call(1, "MPI_Comm_size", 20, 98, 99);
  script.call(1, "MPI_Send", 21, 100, 101, {sends(0)});
  EXPECT_THAT(script.waits(),
              ElementsAre("late_sender: 0 at 10 waits 80 for 1 computing between a.c:19 and a.c:20"));
}

TEST(Waits, ALateReceiverCostsOnlyASendThatIsNotBuffered) {
  Script script(2);
  script.call(0, "MPI_Send", 10, 10, 11, {sends(1)});
  script.call(0, "MPI_Ssend", 11, 20, 75, {sends(1)});
  script.call(1, "MPI_Recv", 20, 60, 61, {receives(0)});
  script.call(1, "MPI_Recv", 21, 70, 76, {receives(0)});
  EXPECT_THAT(script.waits(),
              ElementsAre("late_receiver: 0 at 11 waits 50 for 1 computing between a.c:1 and a.c:20"));
}

TEST(Waits, ANonblockingSendWaitsUntilTheReceiveIsPosted) {
  Script script(2);
  script.call(0, "MPI_Issend", 10, 1, 2, {sends(1, 7)});
  script.call(0, "MPI_Wait", 11, 30, 52, {completes(7)});
  script.call(1, "MPI_Irecv", 20, 50, 51, {posts(0, 3)});
  script.call(1, "MPI_Wait", 21, 500, 501, {receives(0, 3)});
  EXPECT_THAT(script.waits(),
              ElementsAre("late_receiver: 0 at 11 waits 20 for 1 computing between a.c:1 and a.c:20"));
}

TEST(Waits, AWaitallCountsEachInstantOnce) {
  Script script(4);
  script.call(0, "MPI_Irecv", 10, 1, 2, {posts(1, 1)});
  script.call(0, "MPI_Irecv", 10, 2, 3, {posts(2, 2)});
  script.call(0, "MPI_Issend", 11, 3, 4, {sends(3, 3)});
  script.call(0, "MPI_Waitall", 12, 10, 100, {receives(1, 1), receives(2, 2), completes(3)});
  script.call(1, "MPI_Send", 20, 40, 41, {sends(0)});
  script.call(2, "MPI_Send", 20, 70, 71, {sends(0)});
  script.call(3, "MPI_Recv", 30, 95, 99, {receives(0)});
  EXPECT_THAT(script.waits(),
              ElementsAre("late_sender: 0 at 12 waits 60 for 2 computing between a.c:1 and a.c:20",
                          "late_receiver: 0 at 12 waits 25 for 3 computing between a.c:1 and a.c:30"));
}

TEST(Waits, OverlappedCommunicationIsNoWait) {
  Script script(2);
  script.call(0, "MPI_Irecv", 10, 1, 2, {posts(1, 1)});
  script.call(0, "MPI_Wait", 11, 90, 95, {receives(1, 1)});
  script.call(1, "MPI_Send", 20, 80, 81, {sends(0)});
  EXPECT_THAT(script.waits(), IsEmpty());
}

TEST(Waits, AProbeOrPollsWaitForTheMessageThatIsThenReceived) {
  Script script(2);
  script.call(0, "MPI_Probe", 10, 10, 51);
  script.call(0, "MPI_Recv", 11, 52, 53, {receives(1)});
  script.call(0, "MPI_Irecv", 12, 54, 55, {posts(1, 1)});
  script.call(0, "MPI_Test", 13, 60, 100, {{.kind = Step::polls, .count = 400, .busy = 35 * kMillisecond}});
  script.call(0, "MPI_Test", 13, 110, 160, {{.kind = Step::polls, .count = 500, .busy = 40 * kMillisecond}});
  script.call(0, "MPI_Test", 13, 160, 161, {receives(1, 1)});
  script.call(1, "MPI_Send", 20, 50, 51, {sends(0)});
  script.call(1, "MPI_Send", 21, 156, 157, {sends(0)});
  EXPECT_THAT(script.waits(),
              ElementsAre("late_sender: 0 at 10 waits 40 for 1 computing between a.c:1 and a.c:20",
                          "late_sender: 0 at 13 waits 72 for 1 computing between a.c:20 and a.c:21"));
}

TEST(Waits, AWaitThatSpreadsNamesTheCallThatHeldTheLateRank) {
  Script script(3);
  script.call(0, "MPI_Recv", 10, 5, 104, {receives(1)});
  script.call(1, "MPI_Recv", 20, 2, 101, {receives(2)});
  script.call(1, "MPI_Send", 21, 102, 103, {sends(0)});
  script.call(2, "MPI_Send", 30, 100, 101, {sends(1)});
  EXPECT_THAT(script.waits(),
              ElementsAre("late_sender: 0 at 10 waits 97 for 1 in MPI_Recv at a.c:20",
                          "late_sender: 1 at 20 waits 98 for 2 computing between a.c:1 and a.c:30"));
}

// Ranks 0, 1 and 2 come at 10, 40 and 100, and leave at the given times.
std::vector<std::string> waits_in_collective(const std::string& function, int root,
                                             std::array<std::uint64_t, 3> ends) {
  constexpr std::array<std::uint64_t, 3> kBegins = {10, 40, 100};
  Script script(3);
  for (int rank = 0; rank < 3; ++rank)
    script.call(rank, function, 10, kBegins.at(rank), ends.at(rank), {joins(root)});
  std::vector<std::string> waits = script.waits();
  for (std::string& wait : waits) wait.resize(wait.find(" computing"));
  return waits;
}

TEST(Waits, InCollectives) {
  EXPECT_THAT(waits_in_collective("MPI_Allreduce", -1, {105, 105, 105}),
              ElementsAre("all_to_all: 0 at 10 waits 90 for 2", "all_to_all: 1 at 10 waits 60 for 2"));
  EXPECT_THAT(waits_in_collective("MPI_Reduce", 0, {105, 41, 101}),
              ElementsAre("early_reduce: 0 at 10 waits 90 for 2"));
  EXPECT_THAT(waits_in_collective("MPI_Reduce", 2, {11, 41, 105}), IsEmpty());
  EXPECT_THAT(waits_in_collective("MPI_Bcast", 1, {45, 41, 101}),
              ElementsAre("late_broadcast: 0 at 10 waits 30 for 1"));
  EXPECT_THAT(waits_in_collective("MPI_Bcast", 0, {11, 41, 101}), IsEmpty());
  EXPECT_THAT(waits_in_collective("MPI_Scatterv", 0, {105, 41, 101}),
              ElementsAre("late_receiver: 0 at 10 waits 90 for 2"));
  EXPECT_THAT(waits_in_collective("MPI_Scan", -1, {11, 41, 101}), IsEmpty());
}

TEST(Waits, ClocksThatDisagreeLoseNoWait) {
  EXPECT_THAT(waits_in_collective("MPI_Barrier", -1, {99, 101, 101}),
              ElementsAre("all_to_all: 0 at 10 waits 89 for 2", "all_to_all: 1 at 10 waits 60 for 2"));
  EXPECT_THAT(
      waits_in_collective("MPI_Bcast", 2, {99, 101, 101}),
      ElementsAre("late_broadcast: 0 at 10 waits 89 for 2", "late_broadcast: 1 at 10 waits 60 for 2"));
}

TEST(Waits, ANonblockingCollectiveCostsInItsWait) {
  Script script(2);
  script.call(0, "MPI_Iallreduce", 10, 10, 11, {joins(-1, 5)});
  script.call(0, "MPI_Wait", 11, 70, 103, {completes(5)});
  script.call(1, "MPI_Iallreduce", 10, 100, 101, {joins(-1, 5)});
  script.call(1, "MPI_Wait", 11, 102, 103, {completes(5)});
  EXPECT_THAT(script.waits(),
              ElementsAre("all_to_all: 0 at 11 waits 30 for 1 computing between a.c:1 and a.c:10"));
}

TEST(Waits, AMemberThatNeverComesIsNotWaitedForInVain) {
  Script script(3);
  script.call(0, "MPI_Barrier", 10, 10, 500, {joins()});
  script.call(1, "MPI_Barrier", 10, 40, 500, {joins()});
  EXPECT_THAT(script.waits(),
              ElementsAre("all_to_all: 0 at 10 waits 30 for 1 computing between a.c:1 and a.c:10"));
}

TEST(Waits, EndWhereATraceIsCutShort) {
  Script script(3);
  for (int rank = 0; rank < 3; ++rank)
    script.call(rank, "MPI_Barrier", 10, rank == 2 ? 20 : 10, 25, {joins()});
  for (int rank = 0; rank < 2; ++rank) script.call(rank, "MPI_Barrier", 11, 30 + 10 * rank, 90, {joins()});
  script.cut_short(2, 100);
  EXPECT_DOUBLE_EQ(script.coverage(), 0.25);
  EXPECT_THAT(script.waits(), UnorderedElementsAre(testing::HasSubstr("0 at 10 waits 10 for 2"),
                                                   testing::HasSubstr("1 at 10 waits 10 for 2")));
}

TEST(Waits, RandomBarriersAddUpByRankAndCulprit) {
  constexpr int kRanks = 7;
  std::mt19937 random(11);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  Script script(kRanks);
  std::map<std::pair<int, int>, double> expected;
  for (std::uint64_t now = 0, step = 0; step < 300; ++step) {
    std::vector<std::uint64_t> arrivals(kRanks);
    for (int rank = 0; rank < kRanks; ++rank) arrivals[rank] = now + random() % 50 * kRanks + rank;
    const auto last = std::max_element(arrivals.begin(), arrivals.end());
    now = *last + 1 + random() % 3;
    for (int rank = 0; rank < kRanks; ++rank) {
      script.call(rank, "MPI_Barrier", 10 + step % 3, arrivals[rank], now, {joins()});
      if (arrivals[rank] != *last)
        expected[{rank, last - arrivals.begin()}] += static_cast<double>(*last - arrivals[rank]) / 1e3;
    }
  }
  for (const Wait& wait : script.raw_waits()) expected[{wait.rank, wait.late_rank}] -= wait.seconds;
  for (const auto& [pair, unexplained] : expected) EXPECT_NEAR(unexplained, 0, 1e-9);
}

TEST(Waits, AreFollowedToTheRankThatWasNotWaiting) {
  Script script(4);
  script.call(3, "MPI_Send", 30, 100, 101, {sends(2)});
  for (int rank = 2; rank >= 0; --rank) {
    script.call(rank, "MPI_Recv", 10, 1, 107 - 2 * rank, {receives(rank + 1)});
    if (rank != 0) script.call(rank, "MPI_Send", 11, 107 - 2 * rank, 108 - 2 * rank, {sends(rank - 1)});
  }
  const std::vector<Wait> waits = script.raw_waits();
  ASSERT_EQ(waits.size(), 3U);
  for (const Wait& wait : waits)
    EXPECT_EQ(std::pair(wait.late_rank, wait.root_rank), std::pair(wait.rank + 1, 3));
}

TEST(Waits, ASendWaitsForAReceiverThatMakesNoProgress) {
  Script script(2);
  script.call(1, "MPI_Irecv", 20, 1, 2, {posts(0, 3)});
  script.call(0, "MPI_Send", 10, 10, 103, {sends(1)});
  script.call(1, "MPI_Wait", 21, 100, 104, {receives(0, 3)});
  EXPECT_THAT(script.waits(),
              ElementsAre("late_receiver: 0 at 10 waits 90 for 1 computing between a.c:20 and a.c:21"));
}

TEST(CriticalPath, PassesThroughWhoeverIsLateAndIsAsLongAsTheRun) {
  constexpr std::uint64_t kSteps = 3000;
  Script script(3);
  // Rank 1 is late in two steps of three, and rank 2 in the third.
  for (std::uint64_t step = 0; step < kSteps; ++step) {
    for (int rank = 0; rank < 3; ++rank)
      script.call(rank, "MPI_Barrier", 10, 10 * step + (rank == (step % 3 == 0 ? 2 : 1) ? 9 : 4),
                  10 * step + 10, {joins()});
  }
  for (int rank = 0; rank < 3; ++rank) script.call(rank, "MPI_Finalize", 11, 10 * kSteps, 10 * kSteps + 500);
  std::array<double, 3> computing{};
  double in_mpi = 0;
  for (const CriticalStep& step : script.critical_path())
    (step.in_mpi ? in_mpi : computing.at(step.rank)) += step.seconds;
  EXPECT_THAT(computing, ElementsAre(0, testing::DoubleNear(18, 1e-9), testing::DoubleNear(9, 1e-9)));
  EXPECT_NEAR(in_mpi, 3, 1e-9);
}

TEST(History, NamesTheLongestActivitySinceAnyInstant) {
  std::mt19937 random(5);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  History history;
  std::vector<History::Span> all;
  for (trace::Nanoseconds now = 0; all.size() < 400; now = all.back().end) {
    history.add(all.emplace_back(History::Span{{}, now, now + 1 + random() % 1000}));
    const trace::Nanoseconds since = random() % all.back().end;
    const auto overlap = [&](const History::Span& span) {
      return std::max(span.end, since) - std::max(span.begin, since);
    };
    const auto longest =
        std::max_element(all.begin(), all.end(), [&](auto& a, auto& b) { return overlap(a) < overlap(b); });
    EXPECT_EQ(overlap(history.longest_since(since)), overlap(*longest));
  }
}

}  // namespace
}  // namespace taushim
