#include <random>

#include "core/data/journal_reader.hpp"
#include "core/data/run_layout.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

struct Events final : EventSink {
  std::vector<Ticks> times;
  std::vector<journal::Detail> details;

  void enter(Ticks time, std::uint32_t /*site*/) override { times.push_back(time); }
  void leave(Ticks time, std::uint32_t /*site*/) override { times.push_back(time); }
  void detail(Ticks /*time*/, std::uint32_t /*site*/, const journal::Detail& detail) override {
    details.push_back(detail);
  }
};

TEST(Journal, RandomCallsComeBackAcrossFlushes) {
  const ScratchFolder folder;
  Recorder recorder({.journal_buffer = 512});
  recorder.journal_files().open_in(folder.path(), 0);
  ThreadRecorder& thread = *recorder.begin_thread();
  std::mt19937_64 random(7);  // NOLINT(cert-msc*): seeded on purpose.
  const auto number = [&](unsigned most_bits) {
    return random() >> (64 - most_bits) >> random() % most_bits;
  };

  Events written;
  Ticks now = thread.record().start;
  for (int i = 0; i < 5000; ++i) {
    Site& site = thread.site(kSend, caller(1 + random() % 300));
    const Ticks start = now += number(40);
    thread.add_finished_call(site, start, now += number(40));
    written.times.insert(written.times.end(), {start, now});
    written.details.push_back({.peer = static_cast<std::int32_t>(number(30)) - 1,
                               .tag = static_cast<std::int32_t>(number(31)),
                               .request = static_cast<std::uint32_t>(number(32)),
                               .sent = number(64)});
    thread.journal(site, written.details.back());
  }
  Events read;
  replay_journal(data_of(recorder), 0, layout::journal_file(folder.path(), 0, 0), read);
  EXPECT_TRUE(read.times == written.times);
  EXPECT_TRUE(read.details == written.details);
}

TEST(Journal, OneCutAnywhereYieldsItsWholeCallsAndAWarning) {
  const ScratchFolder folder;
  Recorder recorder({.journal_buffer = 512});
  recorder.journal_files().open_in(folder.path(), 0);
  ThreadRecorder& thread = *recorder.begin_thread();
  for (int i = 0; i < 400; ++i) record_call(thread, kSend);
  const RankData rank = data_of(recorder);
  const Path file = layout::journal_file(folder.path(), 0, 0);
  Events whole;
  ASSERT_EQ(replay_journal(rank, 0, file, whole), "");

  for (const std::size_t size : {301, 300, 299, 0}) {
    resize_file(file, size);
    Events read;
    EXPECT_THAT(replay_journal(rank, 0, file, read),
                testing::ContainsRegex("journal: damaged at byte .* cut short"));
    EXPECT_EQ(read.times.size() % 2, 0U);
    EXPECT_GE(read.times.size(), size / 21 * 2);
    EXPECT_TRUE(std::equal(read.times.begin(), read.times.end(), whole.times.begin()));
  }
}

TEST(Journal, ACallInProgressIsClosedAtTheLastKnownTime) {
  Recorder recorder({.journal_buffer = 512});
  ThreadRecorder& thread = *recorder.begin_thread();
  const Ticks start = thread.enter(thread.site(kWait, caller(1)), 0);
  recorder.stamp_clock();
  Events read;
  replay_journal(data_of(recorder), 0, "unused", read);
  EXPECT_THAT(read.times, testing::ElementsAre(start, recorder.block().header().last_clock.ticks));
}

}  // namespace
}  // namespace taushim
