#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <random>
#include <thread>

#include "core/runtime/record/short_call_sampler.hpp"

namespace taushim {
namespace {

// Calls at two sites on a made-up clock, whose ticks are nanoseconds. The kernel's timer ticks every 4 ms.
struct ShortCallLoop {
  static constexpr Ticks kMillisecond = 1'000'000;

  struct Place {
    format::Site record{};
    Site site{.record = &record, .brief = 4096};
    Ticks truly_inside = 0;

    [[nodiscard]] double accuracy() const {
      return static_cast<double>(record.total) / static_cast<double>(truly_inside);
    }
  };

  std::array<Place, 2> places;
  std::array<std::uint64_t, 2> coarse{};
  ShortCallSampler sampler;
  Ticks now = 1;
  std::uint64_t timed = 0;

  ShortCallLoop() { sampler.use_clock(CoarseClock(coarse.data())); }

  void pass(Ticks time) {
    now += time;
    coarse[1] = now / (4 * kMillisecond);
  }

  void call(Place& place, Ticks inside, Ticks gap) {
    const bool is_skipped = sampler.skips(place.site);
    const Ticks start = is_skipped ? sampler.last_reading() : now;
    pass(inside);
    place.truly_inside += inside;
    if (is_skipped &&
        !(sampler.has_ticked_since(sampler.tick()) && sampler.may_have_stalled(now, kMillisecond))) {
      sampler.count_skipped(place.site);
    } else {
      ++timed;
      ++place.record.calls;
      place.record.total += now - start;
      sampler.note_timed(start, now);
      if (now - start >= place.site.brief) sampler.note_slow(place.site, now - start, kMillisecond);
      if (sampler.is_sample_due()) sampler.note_sample(place.site, start, now, kMillisecond);
    }
    pass(gap);
  }
};

TEST(ShortCalls, EachSitesEstimateIsWithinFivePercent) {
  std::mt19937 random(3);  // NOLINT(cert-msc*): seeded on purpose.
  ShortCallLoop loop;
  auto& [steady, growing] = loop.places;
  for (int i = 0; i < 200'000; ++i) {
    loop.call(steady, 20 + random() % 20 + (i % 16 == 0 ? 400 : 0), 30);
    loop.call(growing, 50 + i / 1000, 30);
  }
  EXPECT_NEAR(steady.accuracy(), 1, 0.05);
  EXPECT_NEAR(growing.accuracy(), 1, 0.05);
  EXPECT_EQ(steady.record.calls, 200'000U);
  EXPECT_TRUE(steady.record.is_estimated);
  EXPECT_LT(loop.timed, 25'000U);
}

TEST(ShortCalls, RareSlowCallsKeepTheirTime) {
  for (const Ticks slow : {20'000, 300'000, 3'000'000}) {
    ShortCallLoop loop;
    for (Ticks i = 1; i <= 1'000'000; ++i)
      loop.call(loop.places[0], i % (slow / 300) == 50 && i > 50'000 ? slow : 30, 10);
    EXPECT_NEAR(loop.places[0].accuracy(), 1, 0.05) << slow;
  }
}

TEST(ShortCalls, AMachinesNoiseDoesNotEndTheSampling) {
  ShortCallLoop loop;
  for (int i = 1; i <= 3'000'000; ++i) loop.call(loop.places[0], i % 30'000 == 0 ? 10'000 : 30, 10);
  EXPECT_NEAR(loop.places[0].accuracy(), 1, 0.05);
  EXPECT_LT(loop.timed, 200'000U);
}

TEST(ShortCalls, AStallGoesToTheCallAndAPauseDoesNot) {
  for (int before = 50'000; before < 50'005; ++before) {
    for (const bool is_in_call : {false, true}) {
      ShortCallLoop loop;
      for (int i = 0; i < before; ++i) loop.call(loop.places[0], 30, 10);
      loop.call(loop.places[0], is_in_call ? 5'000'000 : 30, is_in_call ? 10 : 5'000'000);
      for (int i = 0; i < 100; ++i) loop.call(loop.places[0], 30, 10);
      EXPECT_TRUE(loop.places[0].record.is_estimated);
      EXPECT_NEAR(loop.places[0].accuracy(), 1, 0.01);
    }
  }
}

TEST(ShortCalls, EstimatesFitInTheTimeThatPassed) {
  ShortCallLoop loop;
  // A timed call seems longer than an untimed one, because reading the clock takes time.
  for (int i = 0; i < 200'000; ++i) {
    ShortCallLoop::Place& place = loop.places[i % 2];
    loop.call(place, ShortCallSampler(loop.sampler).skips(place.site) ? 3 : 20, 1);
  }
  EXPECT_TRUE(loop.places[0].record.is_estimated);
  EXPECT_LE(loop.places[0].record.total + loop.places[1].record.total, loop.now);
}

TEST(ShortCalls, BurstsBetweenPiecesOfWorkAreAllTimed) {
  ShortCallLoop loop;
  for (int i = 1; i <= 100'000; ++i) loop.call(loop.places[0], 30, i % 52 == 0 ? 200'000 : 10);
  EXPECT_EQ(loop.timed, 100'000U);
  EXPECT_FALSE(loop.places[0].record.is_estimated);
}

TEST(ShortCalls, TheKernelsCoarseClockMoves) {
  const CoarseClock clock = CoarseClock::of_kernel();
  if (!clock.runs()) GTEST_SKIP() << "this kernel does not show its clock";
  const std::uint64_t before = clock.read();
  std::this_thread::sleep_for(std::chrono::milliseconds(25));
  EXPECT_NE(clock.read(), before);
}

}  // namespace
}  // namespace taushim
