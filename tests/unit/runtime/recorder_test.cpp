#include <thread>

#include "core/format/folder/run_layout.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

TEST(Recorder, NestedTimeIsExclusiveOnce) {
  Recorder recorder({});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  Site& outer = thread.site(kWait, caller(1));
  const Ticks start = thread.enter(outer, 100);
  thread.add_finished_call(thread.site(kSend, caller(2)), start, start + 3);
  thread.add_finished_call(thread.site(kSend, caller(2)), start, start + 7);
  thread.leave(outer, start);

  const RankData data = data_of(recorder);
  const SiteData& inner = data.sites.at(2);
  EXPECT_EQ(std::tie(inner.parent, inner.calls, inner.inclusive, inner.shortest, inner.longest),
            std::make_tuple(1, 2, 10, 3, 7));
  EXPECT_EQ(data.sites.at(1).exclusive + 10, data.sites.at(1).inclusive);
}

TEST(Recorder, TheMappedFileIsAlwaysCurrent) {
  const ScratchFolder folder;
  Recorder recorder({});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  record_call(thread, kSend);
  recorder.block().map_to(folder.mapped_slot());
  for (std::uintptr_t from = 1; from <= 5000; ++from)
    thread.add_message(record_call(thread, kSend, from), 0, from);

  const RankData data = RankFiles(folder.path()).read(0);
  EXPECT_EQ(data.sites.size(), 5000U);
  EXPECT_EQ(data.sites.at(1).calls, 2U);
  EXPECT_EQ(data.sent_to().at(0).sum, 5000U * 5001 / 2);
}

TEST(Recorder, AFullBlockCountsWhatItDrops) {
  Recorder recorder({.capacity = 1 << 16});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  for (std::uintptr_t from = 1; from <= 1000; ++from) record_call(thread, kSend, from);
  const RankData data = data_of(recorder);
  EXPECT_GT(data.dropped, 0U);
  EXPECT_EQ(data.sites.size() + data.dropped, 1000U);
}

// Also the subject of the ThreadSanitizer build.
TEST(Recorder, ThreadsShareNothingButTheBlock) {
  const ScratchFolder folder;
  Recorder recorder({.journal_buffer = 512});
  recorder.journal_files().open_in(folder.path(), 0);
  recorder.block().map_to(folder.mapped_slot());
  std::vector<std::jthread> threads(8);
  for (std::jthread& each : threads) {
    each = std::jthread([&] {
      ThreadRecorder& thread = *recorder.threads().begin_thread();
      for (std::uintptr_t i = 0; i < 20000; ++i)
        thread.add_message(record_call(thread, kSend, 1 + i % 200), 0, 8);
      recorder.annotations().add_metadata({{"key", "value"}});
      recorder.annotations().count_drop();
      recorder.clock().try_stamp();
      recorder.threads().end_thread(thread);
    });
  }
  threads.clear();
  const RankData data = data_of(recorder);
  EXPECT_EQ(data.sent_to().at(0).count, 160000U);
  EXPECT_EQ(data.sites.size(), 1600U);
  EXPECT_EQ(data.dropped, 8U);
}

TEST(Recorder, AnyThreadMayPauseTheOthers) {
  Recorder recorder({});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  record_call(thread, kSend);
  std::jthread([&] { recorder.set_state(RunClock::State::paused); }).join();
  record_call(thread, kSend);
  recorder.set_state(RunClock::State::recording);
  record_call(thread, kSend);
  EXPECT_EQ(data_of(recorder).sites.at(1).calls, 2U);
}

}  // namespace
}  // namespace taushim
