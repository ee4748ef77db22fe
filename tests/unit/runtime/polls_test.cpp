#include <random>

#include "tests/unit/journal_events.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

// A loop of failed polls on a simulated clock that counts nanoseconds. The kernel's timer ticks every 4 ms.
struct PollLoop {
  format::Site record{};
  Site site{.record = &record};
  PollSampler sampler;
  Ticks now = 1;
  Ticks truly_inside = 0;
  std::uint64_t timed = 0;
  std::array<std::uint64_t, 2> coarse{};

  PollLoop() { sampler.use_clock(CoarseClock(coarse.data())); }

  [[nodiscard]] double accuracy() const {
    return static_cast<double>(record.total) / static_cast<double>(truly_inside);
  }

  void pass(Ticks time) {
    now += time;
    coarse[1] = now / 4'000'000;
  }

  void poll(Ticks inside, Ticks gap) {
    const Ticks start = sampler.skips(site) ? 0 : now;
    pass(inside);
    truly_inside += inside;
    if (start == 0 && sampler.skips(site)) {
      sampler.count_skipped();
    } else {
      const Ticks counted_from = sampler.note(site, start, now, true, 1'000'000);
      record.total += now - counted_from;
      ++timed;
    }
    pass(gap);
  }
};

TEST(Polls, TheEstimateIsWithinFivePercent) {
  std::mt19937 random(3);  // NOLINT(cert-msc*): seeded on purpose.
  for (const Ticks gap : {0, 20, 500}) {
    PollLoop loop;
    // Every eighth poll does more, as in Open MPI.
    for (int i = 0; i < 1'000'000; ++i) loop.poll(20 + random() % 20 + (i % 8 == 0 ? 40 : 0), gap);
    EXPECT_NEAR(loop.accuracy(), 1, 0.05) << gap;
    EXPECT_LT(loop.timed, 40'000U);
  }
}

TEST(Polls, RareLongPollsBringExactTimingBack) {
  for (const Ticks slow : {60'000, 400'000, 3'000'000}) {
    PollLoop loop;
    for (int i = 1; i <= 5'000'000; ++i) loop.poll(i % 10'000 == 0 ? slow : 30, 10);
    EXPECT_NEAR(loop.accuracy(), 1, 0.05) << slow;
  }
}

TEST(Polls, AStallGoesToThePollAndAPauseDoesNot) {
  for (int before = 50'000; before < 50'032; ++before) {
    for (const bool is_in_poll : {false, true}) {
      PollLoop loop;
      for (int i = 0; i < before; ++i) loop.poll(30, 10);
      loop.poll(is_in_poll ? 5'000'000 : 30, is_in_poll ? 10 : 5'000'000);
      for (int i = 0; i < 1000; ++i) loop.poll(30, 10);
      EXPECT_NEAR(loop.accuracy(), 1, 0.01);
      EXPECT_LT(loop.timed, 2500U);
    }
  }
}

TEST(Polls, AMachinesNoiseDoesNotEndTheSampling) {
  PollLoop loop;
  for (int i = 1; i <= 2'000'000; ++i) loop.poll(i % 100'000 == 0 ? 80'000 : 30, 10);
  EXPECT_NEAR(loop.accuracy(), 1, 0.05);
  EXPECT_LT(loop.timed, 75'000U);
}

TEST(Polls, ThoseBetweenPiecesOfWorkAreAllTimed) {
  PollLoop loop;
  for (int i = 0; i < 10'000; ++i) loop.poll(30, 5000);
  EXPECT_EQ(loop.timed, 10'000U);
  EXPECT_EQ(loop.record.total, loop.truly_inside);
}

TEST(Polls, ARunIsOneEntryUntilAPauseOrAnotherCall) {
  struct {
    format::Journal record{.capacity = 512};
    std::array<char, 512> buffer{};
  } live;
  JournalFiles store(0);
  JournalWriter writer(live.record, store, 0);
  for (Ticks start = 100; start < 100'000; start += 100) writer.failed_poll(1, start, start + 30, 1000);
  writer.failed_poll(1, 200'000, 200'010, 1000);
  writer.call(1, 200'020, 200'030);
  writer.failed_poll(1, 200'040, 200'050, 1000);

  RankData rank;
  rank.sites[1] = {};
  rank.threads.push_back({.journal = {0, std::string(live.buffer.data(), live.record.committed)}});
  std::vector<std::uint64_t> numbers;
  for (const trace::Event& event : JournalEvents(rank, 0, "unused").all) {
    if (event.kind == trace::Kind::polls) numbers.push_back(event.count);
    // Ticks become seconds and then nanoseconds, which may round down.
    numbers.push_back(event.kind == trace::Kind::polls ? (event.busy + 1) / 2 * 2 : event.at.time);
  }
  EXPECT_THAT(numbers, testing::ElementsAre(100, 999, 29'970, 99'930, 200'000, 1, 10, 200'010, 200'020,
                                            200'030, 200'040, 1, 10, 200'050));
}

}  // namespace
}  // namespace taushim
