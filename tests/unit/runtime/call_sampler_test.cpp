#include "core/runtime/record/call_sampler.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace taushim {
namespace {

// Calls at two sites on a made-up clock, whose ticks are nanoseconds, with an observer that wakes when it is
// asked to.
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
  CallSampler sampler;
  Ticks now = 1;
  Ticks last_wake = 0;
  Ticks next_wake = 5 * kMillisecond;
  std::uint64_t timed = 0;
  int wakes = 0;

  void pass(Ticks time) {
    for (now += time; now >= next_wake; ++wakes) {
      const bool ticks = sampler.tick(static_cast<double>(next_wake - last_wake) / 1e9, false);
      last_wake = next_wake;
      next_wake += (ticks ? 10 : 80) * kMillisecond;
    }
  }

  void call(Place& place, Ticks inside, Ticks gap) {
    const bool is_skipped = sampler.skips(place.site);
    Ticks start = now;
    pass(inside);
    place.truly_inside += inside;
    ++place.record.calls;
    if (is_skipped && !sampler.has_ticked()) {
      sampler.count_skipped(place.site);
    } else {
      ++timed;
      if (is_skipped) start = sampler.start_of_untimed(place.site, now, false, kMillisecond);
      place.record.total += now - start;
      if (sampler.has_unsettled()) sampler.settle(start);
      sampler.note_timed(now);
      if (now - start >= place.site.brief) sampler.note_slow(place.site, now - start, kMillisecond);
      if (sampler.is_sample_due()) sampler.note_sample(place.site, now - start, kMillisecond);
    }
    pass(gap);
  }
};

TEST(CallSampler, EachSitesEstimateIsWithinFivePercent) {
  std::mt19937 random(3);  // NOLINT(cert-msc*): seeded on purpose.
  ShortCallLoop loop;
  auto& [steady, growing] = loop.places;
  for (int i = 0; i < 400'000; ++i) {
    loop.call(steady, 20 + random() % 20 + (i % 16 == 0 ? 400 : 0), 30);
    loop.call(growing, 50 + i / 2000, 30);
  }
  EXPECT_NEAR(steady.accuracy(), 1, 0.05);
  EXPECT_NEAR(growing.accuracy(), 1, 0.05);
  EXPECT_TRUE(steady.record.is_estimated);
  EXPECT_LT(loop.timed, 100'000U);
}

TEST(CallSampler, RareSlowCallsKeepTheirTime) {
  for (const Ticks slow : {20'000, 300'000, 3'000'000}) {
    ShortCallLoop loop;
    for (Ticks i = 1; i <= 1'000'000; ++i)
      loop.call(loop.places[0], i % (slow / 300) == 50 && i > 200'000 ? slow : 30, 10);
    EXPECT_NEAR(loop.places[0].accuracy(), 1, 0.1) << slow;
  }
}

TEST(CallSampler, InterruptsOfFourPercentDoNotEndTheSampling) {
  ShortCallLoop loop;
  for (int i = 1; i <= 6'000'000; ++i) loop.call(loop.places[0], i % 2503 == 0 ? 20'000 : 200, 10);
  EXPECT_NEAR(loop.places[0].accuracy(), 1, 0.05);
  EXPECT_LT(loop.timed, 600'000U);
}

TEST(CallSampler, AStallGoesToTheCallAndAPauseDoesNot) {
  for (int before = 200'000; before < 200'003; ++before) {
    for (const bool is_in_call : {false, true}) {
      ShortCallLoop loop;
      for (int i = 0; i < before; ++i) loop.call(loop.places[0], 30, 10);
      loop.call(loop.places[0], is_in_call ? 11'000'000 : 30, is_in_call ? 10 : 11'000'000);
      for (int i = 0; i < 100; ++i) loop.call(loop.places[0], 30, 10);
      EXPECT_TRUE(loop.places[0].record.is_estimated);
      EXPECT_NEAR(loop.places[0].accuracy(), 1, 0.01);
    }
  }
}

TEST(CallSampler, EstimatesFitInTheTimeThatPassed) {
  ShortCallLoop loop;
  for (int i = 0; i < 400'000; ++i) loop.call(loop.places[i % 2], i < 300'000 || i % 8 == 0 ? 30 : 3, 1);
  EXPECT_TRUE(loop.places[0].record.is_estimated);
  EXPECT_LE(loop.places[0].record.total + loop.places[1].record.total, loop.now);
}

TEST(CallSampler, FewCallsAreAllTimedAndWakeNobody) {
  ShortCallLoop loop;
  for (int i = 1; i <= 100'000; ++i) loop.call(loop.places[0], 30, i % 52 == 0 ? 500'000 : 10);
  EXPECT_EQ(loop.timed, 100'000U);
  EXPECT_LE(loop.wakes, 1 + static_cast<int>(loop.now / (80 * ShortCallLoop::kMillisecond)));
}

}  // namespace
}  // namespace taushim
