// Requests to a file system that stalls, and snapshots that are written in place.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "core/format/folder/data_file.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/helpers/store_thread.hpp"
#include "core/runtime/job/snapshot_pace.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

class StoreRequests : public testing::Test {
 protected:
  StoreRequests() { FileRequestRunner::of_process() = &store; }
  ~StoreRequests() override { FileRequestRunner::of_process() = nullptr; }

  StoreThread store{std::chrono::seconds(60)};
};

TEST_F(StoreRequests, RunOnAnotherThreadAndBringBackResultsAndErrors) {
  EXPECT_NE(request_files(kernel_thread_id), kernel_thread_id());
  EXPECT_THAT([] { read_file("/no/such/file"); },
              testing::ThrowsMessage<std::system_error>(testing::HasSubstr("/no/such/file: No such file")));
  const ScratchFolder folder;
  const std::string bytes = std::string(3 << 20, 'x') + "end";
  write_file(folder.path() / "file", bytes);
  store.rest();
  EXPECT_TRUE(read_file(folder.path() / "file") == bytes);
}

TEST_F(StoreRequests, FailAtOnceWhileOneIsStuckAndWorkAgainAfterIt) {
  const auto answer = std::make_shared<Semaphore>();
  store.set_limit(std::chrono::milliseconds(100));
  EXPECT_EQ(request_call([answer] { return static_cast<int>(answer->wait_for(std::chrono::hours(1))); }), -1);
  EXPECT_EQ(errno, kStalled);
  store.set_limit(std::chrono::hours(1));
  EXPECT_EQ(files::access("/", F_OK), -1);
  answer->post();
  while (files::access("/", F_OK) != 0) std::this_thread::yield();
  EXPECT_TRUE(store.has_stalled());
}

TEST_F(StoreRequests, ThatAreEachAnsweredJustInTimeHaveALimitToo) {
  store.set_limit(std::chrono::milliseconds(200));
  int answered = 0;
  const auto slowly = [] { return usleep(150'000); };
  while (answered < 100 && request_call(slowly) == 0) ++answered;
  EXPECT_LT(answered, 100);
  // The thread can be ended only once it has finished.
  store.set_limit(std::chrono::hours(1));
  while (files::access("/", F_OK) != 0) std::this_thread::yield();
}

std::string block_of_rank(int rank, Ticks time, std::size_t lines) {
  const format::Header header{.magic = format::kMagic,
                              .used = sizeof header + lines * format::kRecordAlignment,
                              .rank = rank,
                              .last_clock = {time, time}};
  return std::string(format::bytes_of(header)) +
         std::string(lines * format::kRecordAlignment, static_cast<char>('a' + time % 26));
}

TEST(NodeFile, HasEachRanksLastWholeSnapshotWhereverAWriterStops) {
  const ScratchFolder folder;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a seeded test.
  std::vector slots(3, NodeSlot::make_file(layout::node_file(folder.path(), 1), 7, 3, false));
  for (std::uint32_t rank = 0; rank < 3; ++rank) slots[rank].number = rank;
  std::vector<SnapshotWriter> writers(slots.begin(), slots.end());
  std::array<std::uint32_t, 3> written{};
  std::map<int, std::string> saved;
  for (Ticks time = 1; time <= 120; ++time) {
    const auto rank = static_cast<int>(random() % 3);
    const std::string block = block_of_rank(rank, time, 1 + random() % 3000);
    if (random() % 3 == 0) {
      // As a kill would leave it, at worst: the new header, and some of the records.
      slots[rank].write(
          block.substr(0, sizeof(format::Header) + random() % (block.size() - sizeof(format::Header))),
          written[rank] % 2);
    } else {
      writers[rank].write(saved[rank] = block);
      ++written[rank];
    }
    for (const auto& [each, bytes] : saved) {
      const DataFile::Block place{.lane = 2 * static_cast<std::uint32_t>(each)};
      ASSERT_TRUE(DataFile(slots[0].path).read_latest(each, place) == bytes) << time;
    }
  }
}

TEST(SnapshotPace, SlowsWithTheSizeAndAgeOfTheRunAndWithTheServer) {
  using std::chrono::seconds;
  EXPECT_EQ(SnapshotPace(128).interval(), seconds(2));
  EXPECT_EQ(SnapshotPace(100'000).interval(), seconds(500));
  EXPECT_EQ(SnapshotPace(128).interval_at(seconds(127)), seconds(2));
  EXPECT_EQ(SnapshotPace(128).interval_at(seconds(300)), seconds(8));
  EXPECT_EQ(SnapshotPace(128).interval_at(std::chrono::hours(24)), seconds(16));

  SnapshotPace pace(128);
  for (const int expected : {4, 8, 16, 32, 32}) {
    pace.note_cost(seconds(1), {});
    EXPECT_EQ(pace.interval(), seconds(expected));
  }
  pace.note_cost(std::chrono::milliseconds(1), {});
  EXPECT_EQ(pace.interval(), seconds(2));
}

}  // namespace
}  // namespace taushim
