#include <random>

#include "core/format/folder/run_layout.hpp"
#include "tests/unit/journal_events.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

TEST(Journal, RandomCallsComeBackAcrossFlushes) {
  const ScratchFolder folder;
  Recorder recorder({.journal_buffer = 512});
  recorder.journal_files().open_in(folder.path(), 0);
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  std::mt19937_64 random(7);  // NOLINT(cert-msc*): seeded on purpose.
  const auto number = [&](unsigned most_bits) {
    return random() >> (64 - most_bits) >> random() % most_bits;
  };

  struct {
    std::vector<Ticks> times;
    std::vector<journal::Detail> details;
  } written;
  Ticks now = thread.record().start;
  for (int i = 0; i < 5000; ++i) {
    Site& site = thread.site(kSend, caller(1 + random() % 300));
    const Ticks start = now += number(36);
    thread.add_finished_call(site, start, now += number(36));
    written.times.insert(written.times.end(), {start, now});
    written.details.push_back({.peer = static_cast<std::int32_t>(number(30)) - 1,
                               .tag = static_cast<std::int32_t>(number(31)),
                               .request = static_cast<std::uint32_t>(number(32)),
                               .sent = number(64)});
    thread.journal(site, written.details.back());
  }
  const JournalEvents read(data_of(recorder), 0, layout::journal_file(folder.path(), 0, 0));
  EXPECT_TRUE(read.times == written.times);
  EXPECT_TRUE(std::equal(read.details.begin(), read.details.end(), written.details.begin(),
                         written.details.end(), [](const trace::Event& event, const journal::Detail& detail) {
                           return event.kind == trace::Kind::send && event.peer == detail.peer &&
                                  event.tag == detail.tag && event.request == detail.request &&
                                  event.sent == detail.sent;
                         }));
}

TEST(Journal, OneCutAnywhereYieldsItsWholeCallsAndAWarning) {
  const ScratchFolder folder;
  Recorder recorder({.journal_buffer = 512});
  recorder.journal_files().open_in(folder.path(), 0);
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  for (int i = 0; i < 400; ++i) record_call(thread, kSend);
  const RankData rank = data_of(recorder);
  const Path file = layout::journal_file(folder.path(), 0, 0);
  const JournalEvents whole(rank, 0, file);
  ASSERT_EQ(whole.damage, "");

  for (const std::size_t size : {301, 300, 299, 0}) {
    resize_file(file, size);
    const JournalEvents read(rank, 0, file);
    EXPECT_THAT(read.damage, testing::ContainsRegex("journal: damaged at byte .* cut short"));
    EXPECT_EQ(read.times.size() % 2, 0U);
    EXPECT_GE(read.times.size(), size / 21 * 2);
    EXPECT_TRUE(std::equal(read.times.begin(), read.times.end(), whole.times.begin()));
  }
}

TEST(Journal, ACallInProgressIsClosedAtTheLastKnownTime) {
  Recorder recorder({.journal_buffer = 512});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  const Ticks start = thread.enter(thread.site(kWait, caller(1)), 0);
  recorder.clock().try_stamp();
  const JournalEvents read(data_of(recorder), 0, "unused");
  EXPECT_THAT(read.times, testing::ElementsAre(start, recorder.block().header().last_clock.ticks));
}

}  // namespace
}  // namespace taushim
