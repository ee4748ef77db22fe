#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "core/format/folder/run_layout.hpp"
#include "core/runtime/job/end/results.hpp"
#include "core/runtime/job/live_file.hpp"
#include "tests/unit/journal_events.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

// Checks that the messages of a journal are those that `send_numbered` made, in order and with none left out.
struct NumberedMessages {
  NumberedMessages(const RankData& rank, const Path& run) {
    const JournalEvents read(rank, 0, layout::journal_file(run, 0, 0));
    calls = read.times.size() / 2;
    for (const trace::Event& event : read.details) {
      if (event.sent != ++messages) throw FormatError("a message is out of order");
    }
  }

  std::uint64_t calls = 0;
  std::uint64_t messages = 0;
};

void send_numbered(ThreadRecorder& thread, std::uint64_t number, std::uintptr_t from) {
  thread.journal(record_call(thread, kSend, from), {.sent = number});
}

std::uint64_t calls_of(const RankData& rank) {
  std::uint64_t calls = 0;
  for (const auto& [id, site] : rank.sites) calls += site.calls;
  return calls;
}

// The state after each instruction is what a kill there would leave.
TEST(LiveData, EveryInstructionLeavesAWholeFile) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "a sanitizer makes too many instructions";
#endif
  constexpr std::uint64_t kCalls = 12;
  const ScratchFolder folder;
  const NodeSlot slot = folder.mapped_slot();
  auto* const begun = static_cast<std::atomic<std::uint64_t>*>(
      mmap(nullptr, sizeof kCalls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const pid_t child = fork();
  if (child == 0) {
    Recorder recorder({.clock = best_clock_source(), .journal_buffer = 128});
    recorder.journal_files().open_in(folder.path(), 0);
    recorder.block().map_to(slot);
    ThreadRecorder& thread = *recorder.threads().begin_thread();
    send_numbered(thread, *begun = 1, 1);
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) _exit(0);
    raise(SIGSTOP);
    for (std::uint64_t number = 2; number <= kCalls; ++number) send_numbered(thread, *begun = number, 1);
    _exit(0);
  }
  int state = 0;
  waitpid(child, &state, 0);
  if (!WIFSTOPPED(state)) GTEST_SKIP() << "processes cannot be traced here";
  const File mapped(slot.path, O_RDONLY);
  const std::size_t size = 4096;
  const std::string_view live(
      static_cast<char*>(mmap(nullptr, size, PROT_READ, MAP_SHARED, mapped.descriptor(),
                              static_cast<off_t>(slot.index.first_stripe))),
      size);
  std::string seen;
  while (ptrace(PTRACE_SINGLESTEP, child, nullptr, nullptr) == 0 && waitpid(child, &state, 0) == child &&
         WIFSTOPPED(state)) {
    if (live == seen) continue;
    const RankData data = parse_rank_data(seen = live);
    const auto is_right = testing::AnyOf(*begun - 1, begun->load());
    EXPECT_THAT(calls_of(data), is_right);
    EXPECT_THAT(NumberedMessages(data, folder.path()).calls, is_right);
    EXPECT_LE(data.sites.at(1).inclusive, data.last_known - data.threads[0].start);
  }
  const RankData data = RankFiles(folder.path()).read(0);
  EXPECT_EQ(calls_of(data), kCalls);
  EXPECT_GT(data.threads[0].journal.flushed, 0U);
}

TEST(LiveData, CopiesOfABusyBlockAreWhole) {
  const ScratchFolder folder;
  Recorder recorder({.journal_buffer = 256});
  recorder.journal_files().open_in(folder.path(), 0);
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  std::atomic<std::uint64_t> begun = 0;
  std::jthread writer([&] {
    for (std::uint64_t number = 1; number <= 20000; ++number)
      send_numbered(thread, begun = number, 1 + number / 1000);
    begun = 20001;
  });
  struct Copy {
    std::uint64_t least;
    std::string bytes;
    std::uint64_t most;
  };
  std::vector<Copy> copies;
  do {
    Copy copy{std::max<std::uint64_t>(begun, 1) - 1, recorder.block().copy(), begun};
    // Only a copy during which the writer made calls can go wrong.
    if (copy.most > copy.least + 1 || copy.least == 20000) copies.push_back(std::move(copy));
  } while (copies.empty() || copies.back().least != 20000);
  writer.join();
  for (std::size_t i = 0; i < copies.size(); i += 1 + copies.size() / 60) {
    const RankData data = parse_rank_data(copies[i].bytes);
    const auto is_right = testing::AllOf(testing::Ge(copies[i].least), testing::Le(copies[i].most));
    EXPECT_THAT(calls_of(data), is_right);
    EXPECT_THAT(NumberedMessages(data, folder.path()).messages, is_right);
  }
}

TEST(LiveData, AFileThatCannotGrowKeepsTheStartOfItsTrace) {
  const ScratchFolder folder;
  const NodeSlot slot = folder.mapped_slot();
  Recorder recorder({.journal_buffer = 256});
  recorder.journal_files().open_in(folder.path(), 0);
  recorder.block().map_to(slot);
  std::filesystem::rename(slot.path, layout::node_file(folder.path(), 2));
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  for (std::uint64_t number = 1; number <= 2000; ++number) send_numbered(thread, number, number);
  recorder.block().count_unsaved_calls();

  const RankData data = RankFiles(folder.path()).read(0);
  EXPECT_GT(data.dropped, 0U);
  EXPECT_EQ(calls_of(data) + data.dropped, 2000U);
  EXPECT_EQ(NumberedMessages(data, folder.path()).messages, calls_of(data));
  EXPECT_EQ(std::pair(calls_of(data_of(recorder)), data_of(recorder).dropped), std::pair(2000UL, 0UL));
}

TEST(LiveData, AnotherLaunchsFolderIsLeftAlone) {
  const ScratchFolder folder;
  write_file(layout::launch_file(folder.path()), "ours");
  Recorder recorder({});
  LiveFile live(recorder, folder.path(), {.live = LiveMode::mapped});
  const Path file = RankFiles(folder.path()).path_of(0);
  write_file(layout::launch_file(folder.path()), "theirs");
  std::filesystem::remove(file);
  live.bring_up_to_date();
  EXPECT_THAT(names_in(layout::data_folder(folder.path())), testing::ElementsAre("launch"));
}

// Each rank's block spans several stripes, which are interleaved with those of the other ranks.
TEST(LiveData, RanksThatShareAFileKeepTheirOwnData) {
  for (const bool is_mapped : {true, false}) {
    const ScratchFolder folder;
    NodeSlot slot = NodeSlot::make_file(layout::node_file(folder.path(), 1), 0, 3, is_mapped);
    for (int rank = 0; rank < 3; ++rank) {
      Recorder recorder({});
      recorder.block().header().rank = rank;
      recorder.block().header().world_size = 3;
      slot.number = static_cast<std::uint32_t>(2 - rank);
      const LiveFile live(recorder, folder.path(), {}, 0, NodeGroup{.slot = slot});
      ThreadRecorder& thread = *recorder.threads().begin_thread();
      for (int from = 1; from <= 3000 * (rank + 1); ++from) record_call(thread, kSend, from);
    }
    const RankFiles files(folder.path());
    for (int rank = 0; rank < 3; ++rank) {
      EXPECT_EQ(files.path_of(rank), slot.path);
      EXPECT_EQ(calls_of(files.read(rank)), 3000U * (rank + 1)) << is_mapped;
    }
  }
}

TEST(LiveData, AReaderFollowsARankToItsFinalFile) {
  const ScratchFolder folder;
  const NodeSlot slot = folder.mapped_slot();
  Recorder recorder({});
  recorder.block().map_to(slot);
  record_call(*recorder.threads().begin_thread(), kSend);
  const RankFiles files(folder.path());
  EXPECT_FALSE(files.read(0).sealed);
  write_file(layout::final_file(folder.path(), 0, 0), seal(recorder.block().copy(), data_of(recorder), 0));
  EXPECT_TRUE(RankFiles(folder.path()).read(0).sealed);
  std::filesystem::remove(slot.path);
  EXPECT_TRUE(files.read(0).sealed);
}

// A block without a thread cannot be turned into results, just as when memory runs out at that step.
TEST(LiveData, ARankThatLosesItsResultsKeepsItsLiveFile) {
  const ScratchFolder folder;
  const NodeSlot slot = folder.mapped_slot();
  Recorder recorder({});
  recorder.block().header().rank = 1;
  recorder.block().header().world_size = 2;
  recorder.block().map_to(slot);
  const Settings settings;
  const Destinations destinations{.run = folder.path()};
  SingleRankTransport alone;
  Notices notices;
  write_results({settings, destinations, alone, notices, {.rank = 1, .world_size = 2}},
                recorder.block().copy(), {}, Writing::first, {.own_file = slot.path});
  const RankFiles files(folder.path());
  EXPECT_EQ(files.ranks(), std::vector{1});
  EXPECT_EQ(files.path_of(1), slot.path);
}

}  // namespace
}  // namespace taushim
