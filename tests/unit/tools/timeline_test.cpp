#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <random>

#include "tests/unit/made_up_traces.hpp"

namespace taushim::trace {
namespace {

// Runs a random program by MPI's rules of matching. No two messages have one size, which so names each.
class RandomProgram {
 public:
  static constexpr int kRanks = 4;

  RandomProgram(unsigned seed, Nanoseconds largest_skew) : random_(seed) {
    for (Rank& rank : ranks_) rank.skew = random_() % (largest_skew + 1);
    for (int step = 0; step < 1500; ++step) {
      const int rank = pick(kRanks);
      const int action = pick(10);
      action < 3 ? send(rank) : action < 6 ? post(rank) : complete(rank);
    }
    for (int rank = 0; rank < kRanks; ++rank) {
      while (!ranks_[rank].posted.empty()) complete(rank, true);
    }
  }

  MadeUpTrace trace;
  std::uint64_t received = 0;

 private:
  struct Posted {
    Event pattern;
    std::optional<Event> arrived;
  };
  struct Rank {
    Nanoseconds skew = 0;
    std::list<Posted> posted;
    std::list<Event> unexpected;
  };

  int pick(std::size_t choices) { return static_cast<int>(random_() % choices); }

  void call(int rank, const Event& detail) {
    const Nanoseconds from = (now_ += 1 + pick(50)) + ranks_[rank].skew;
    trace.call({rank}, from, from + 10, {detail});
    now_ += 10;
  }

  static bool accepts(const Event& pattern, const Event& message) {
    return pattern.communicator == message.communicator &&
           (pattern.peer < 0 || pattern.peer == message.peer) &&
           (pattern.tag < 0 || pattern.tag == message.tag);
  }

  void send(int rank) {
    const Event sent{.kind = Kind::send,
                     .peer = pick(kRanks),
                     .tag = pick(2),
                     .communicator = 1U + pick(2),
                     .sent = ++last_size_};
    call(rank, sent);
    const Event message{Kind::receive, {}, rank, sent.tag, sent.communicator, 0, 0, sent.sent};
    for (Posted& posted : ranks_[sent.peer].posted) {
      if (posted.arrived || !accepts(posted.pattern, message)) continue;
      posted.arrived = message;
      return;
    }
    ranks_[sent.peer].unexpected.push_back(message);
  }

  void post(int rank) {
    auto& [skew, posted, unexpected] = ranks_[rank];
    Posted receive{{.kind = Kind::receive_posted,
                    .peer = pick(kRanks + 2) % (kRanks + 1) - 1,
                    .tag = pick(3) - 1,
                    .communicator = 1U + pick(2),
                    .request = 1}};
    const auto waiting = std::find_if(unexpected.begin(), unexpected.end(),
                                      [&](auto& message) { return accepts(receive.pattern, message); });
    if (waiting != unexpected.end()) {
      receive.arrived = *waiting;
      unexpected.erase(waiting);
      if (pick(2) == 0) return ++received, call(rank, *receive.arrived);
    }
    // Libraries hand out a freed handle again.
    const auto is_in_use = [&](const Posted& other) {
      return other.pattern.request == receive.pattern.request;
    };
    while (std::any_of(posted.begin(), posted.end(), is_in_use)) ++receive.pattern.request;
    posted.push_back(receive);
    call(rank, receive.pattern);
  }

  void complete(int rank, bool must = false) {
    std::list<Posted>& posted = ranks_[rank].posted;
    if (posted.empty()) return;
    const auto chosen = std::next(posted.begin(), pick(posted.size()));
    if (!chosen->arrived && !must && pick(4) != 0) return;
    Event end = chosen->arrived.value_or(Event{Kind::cancelled});
    end.request = chosen->pattern.request;
    received += chosen->arrived ? 1 : 0;
    call(rank, end);
    posted.erase(chosen);
  }

  std::mt19937 random_;
  std::array<Rank, kRanks> ranks_;
  Nanoseconds now_ = 1000;
  std::uint64_t last_size_ = 0;
};

TEST(Timeline, PairsMessagesAsMpiDidOnAnyClocks) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const RandomProgram program(seed, seed % 2 == 0 ? 0 : 20000);
    const Trace trace = program.trace.finish();
    const auto times = seed % 4 < 2 ? Timeline::Times::causal : Timeline::Times::recorded;
    Timeline timeline(trace, times);
    std::map<std::uint64_t, std::uint64_t> sizes;
    Nanoseconds now = 0;
    for (const Event& event : all_events(timeline)) {
      ASSERT_GE(event.at.time, std::exchange(now, event.at.time)) << seed;
      if (event.message == 0 || (event.kind != Kind::send && event.kind != Kind::receive)) continue;
      const auto [size, is_first] = sizes.emplace(event.message, event.sent + event.received);
      ASSERT_EQ(size->second, event.sent + event.received) << seed;
      ASSERT_EQ(event.partner.is_known(), !is_first) << seed;
      ASSERT_TRUE(times == Timeline::Times::recorded || is_first == (event.kind == Kind::send)) << seed;
    }
    EXPECT_EQ(timeline.totals().matched, program.received) << seed;
    EXPECT_EQ(timeline.totals().moved_receives != 0, seed % 4 == 1) << seed;
  }
}

TEST(Timeline, AnEarlyReceiveMovesToItsSendAndTheShiftFades) {
  MadeUpTrace made;
  made.call({0}, 1024, 1100, {{.kind = Kind::send, .peer = 1}});
  made.call({1}, 900, 960, {{.kind = Kind::receive, .peer = 0}});
  made.call({1}, 960 + 640, 960 + 6400);
  std::vector<Nanoseconds> times;
  const Trace trace = made.finish();
  Timeline timeline(trace);
  for (const Event& event : all_events(timeline)) {
    if (event.at.location == 1) times.push_back(event.at.time);
  }
  EXPECT_THAT(times, testing::ElementsAre(900, 1024, 1024, 1600 + 64 - 10, 7360));
  EXPECT_EQ(timeline.totals().largest_move, 64U);
}

TEST(Timeline, AReceiveWithoutASendStaysWhereItIs) {
  MadeUpTrace made;
  made.call({0}, 10, 20, {{.kind = Kind::receive, .peer = 1}});
  made.call({1}, 1000, 2000, {{.kind = Kind::send, .peer = 0, .tag = 1}});
  const Event receive = events_of_kind(made.finish(), Kind::receive).at(0);
  EXPECT_EQ(receive.at.time, 20U);
  EXPECT_FALSE(receive.partner.is_known());
}

TEST(Timeline, ASenderWithGapsIsNotWaitedFor) {
  MadeUpTrace made;
  made.call({0}, 10, 20, {{.kind = Kind::receive, .peer = 1}});
  made.call({1}, 1000, 1010, {{.kind = Kind::send, .peer = 0}});
  made.call({0}, 1020, 1030, {{.kind = Kind::receive, .peer = 1}});
  Trace trace = made.finish();
  trace.processes[1].has_gaps = true;
  const std::vector<Event> receives = events_of_kind(trace, Kind::receive);
  EXPECT_EQ(receives.at(0).at.time, 20U);
  EXPECT_EQ(receives.at(1).partner.time, 1000U);
}

TEST(Timeline, ReceivesThatWaitForEachOtherDoNotStall) {
  MadeUpTrace made;
  for (const int rank : {0, 1}) {
    made.call({rank}, 10, 20, {{.kind = Kind::receive, .peer = 1 - rank}});
    made.call({rank}, 30, 40, {{.kind = Kind::send, .peer = 1 - rank}});
  }
  EXPECT_EQ(events_of_kind(made.finish(), Kind::leave).size(), 4U);
}

TEST(Timeline, OneThreadCompletesWhatAnotherPostedUnderAReusedHandle) {
  MadeUpTrace made;
  made.call({0}, 1, 2, {{.kind = Kind::send, .peer = 1, .sent = 8}});
  made.call({0}, 3, 4, {{.kind = Kind::send, .peer = 1, .sent = 16}});
  made.call({1, 0}, 10, 11, {{.kind = Kind::receive_posted, .peer = 0, .request = 7}});
  made.call({1, 1}, 12, 30, {{.kind = Kind::receive, .peer = 0, .received = 8, .request = 7}});
  made.call({1, 0}, 20, 21, {{.kind = Kind::receive_posted, .peer = 0, .request = 7}});
  made.call({1, 1}, 31, 32, {{.kind = Kind::receive, .peer = 0, .received = 16, .request = 7}});
  const std::vector<Event> receives = events_of_kind(made.finish(), Kind::receive);
  EXPECT_EQ(receives.at(0).origin, (Moment{1, 1, 10, 10}));
  EXPECT_EQ(receives.at(0).partner.time, 1U);
  EXPECT_EQ(receives.at(1).origin.time, 20U);
  EXPECT_EQ(receives.at(1).partner.time, 3U);
}

TEST(Timeline, ACancelledSendLeavesItsPlaceToTheNext) {
  MadeUpTrace made;
  made.call({0}, 1, 2, {{.kind = Kind::send, .peer = 1, .request = 1}});
  made.call({0}, 3, 4, {{.kind = Kind::cancelled, .request = 1}});
  made.call({0}, 5, 6, {{.kind = Kind::send, .peer = 1}});
  made.call({1}, 1, 9, {{.kind = Kind::receive, .peer = 0}});
  const Trace trace = made.finish();
  EXPECT_EQ(events_of_kind(trace, Kind::receive).at(0).partner.time, 5U);
  EXPECT_EQ(events_of_kind(trace, Kind::cancelled).size(), 1U);
  EXPECT_EQ(events_of_kind(trace, Kind::send_done).size(), 1U);
}

TEST(Timeline, CollectivesAreNumberedOnEachCommunicatorInTheOrderTheyBegin) {
  MadeUpTrace made;
  made.call({0}, 1, 2, {{.kind = Kind::collective_begin, .communicator = 1, .request = 5}});
  made.call({0}, 3, 4, {{.kind = Kind::collective_begin, .communicator = 2}});
  made.call({0}, 5, 6, {{.kind = Kind::collective_begin, .communicator = 1}});
  made.call({0}, 7, 8, {{.kind = Kind::completed, .request = 5}});
  std::vector<std::array<std::uint64_t, 4>> ends;
  for (const Event& end : events_of_kind(made.finish(), Kind::collective_end))
    ends.push_back({end.communicator, end.instance, end.origin.time, end.at.time});
  EXPECT_EQ(ends, (decltype(ends){{2, 0, 3, 4}, {1, 1, 5, 6}, {1, 0, 1, 8}}));
}

}  // namespace
}  // namespace taushim::trace
